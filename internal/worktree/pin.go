package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/worktree/git"
	"rcd/internal/worktree/inventory"
)

// pinSubject begins the pinning commit's message. The lines after it name the uncommitted work.
const pinSubject = "what a removed worktree needs\n\n"

// pin makes refs to every object that the worktree's state names, since git gc
// does not look into a worktree that is not listed. The pinning commit's
// message notes the uncommitted work.
func pin(ctx context.Context, t Tree, admin string) error {
	g := t.repo()
	const peeled = "^{commit}"
	own, tips := g, []string{git.Heads + t.Branch + peeled}
	var names []string
	if admin != "" {
		own = git.In(admin).With("GIT_DIR=" + admin)
		staged, err := indexObjects(ctx, own, admin)
		if err != nil {
			return err
		}
		named, err := namedObjects(ctx, own, admin)
		if err != nil {
			return err
		}
		tips, names = append(tips, "HEAD"+peeled), append(staged, named...)
	}
	slices.Sort(names)
	found, err := own.Identify(ctx, append(tips, slices.Compact(names)...))
	if err != nil {
		return err
	}
	branch, head := found[0].ID, ""
	if admin != "" {
		head = found[1].ID
	}
	message := pinSubject + strings.Join(inventory.LooseWork(ctx, t.site()), "\n")
	commit, err := holdAll(ctx, g, found[len(tips):], message)
	if err != nil {
		return err
	}
	var updates []string
	for name, id := range map[string]string{"trash/pins": commit, "trash/head": head, "trash/branch": branch} {
		if id == "" {
			updates = append(updates, "delete "+t.ref(name))
		} else {
			updates = append(updates, "update "+t.ref(name)+" "+id)
		}
	}
	return g.UpdateRefs(ctx, updates...)
}

// indexObjects returns objects from which all that the index names can be reached.
func indexObjects(ctx context.Context, g git.Command, admin string) ([]string, error) {
	index, err := g.Scratch(filepath.Join(admin, "index"))
	if err != nil {
		return nil, err
	}
	defer index.Close()
	sides, err := index.Entries(ctx, "--unmerged", "--resolve-undo")
	if err != nil {
		return nil, err
	}
	var ids, drop []string
	for _, side := range sides {
		if side.Mode != git.SubmoduleMode {
			ids = append(ids, side.ID)
		}
	}
	if len(sides) > 0 { // the list does not say which of them are still in conflict
		conflicts, err := index.Unmerged(ctx)
		if err != nil {
			return nil, err
		}
		for _, side := range conflicts {
			drop = append(drop, side.Path)
		}
	}
	tree, err := index.TreeWithout(ctx, drop)
	if err != nil {
		return nil, err
	}
	empty, err := g.Line(ctx, "hash-object", "-w", "--stdin") // what git add --intent-to-add stages
	return append(ids, tree, empty), err
}

// namedObjects returns names for the objects in HEAD's log, in the worktree's own refs, and in
// the notes that git keeps on a merge, rebase or bisection under way.
func namedObjects(ctx context.Context, g git.Command, admin string) ([]string, error) {
	own, err := g.Refs(ctx, "refs/bisect/", "refs/worktree/", "refs/rewritten/")
	if err != nil {
		return nil, err
	}
	ids := slices.Collect(maps.Values(own))
	logged, err := g.Words(ctx, "rev-list", "--ignore-missing", "--walk-reflogs", "HEAD", "--") // HEAD may be unborn
	if err != nil {
		return nil, err
	}
	ids = append(ids, logged...)
	// A reftable keeps these in its own format.
	ids = append(ids, "ORIG_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "AUTO_MERGE", "MERGE_AUTOSTASH")
	err = filepath.WalkDir(admin, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		top, _, _ := strings.Cut(strings.TrimPrefix(path, admin+"/"), "/")
		isNote := top == "MERGE_HEAD" || top == "sequencer" || top == "logs" ||
			strings.HasPrefix(top, "rebase-") || strings.HasPrefix(top, "BISECT_")
		if entry.IsDir() && path != admin && !isNote {
			return fs.SkipDir
		}
		if !isNote || !entry.Type().IsRegular() {
			return nil
		}
		text, err := os.ReadFile(path)
		ids = append(ids, slices.DeleteFunc(strings.Fields(string(text)), func(word string) bool {
			return !git.IsObjectID(word) || strings.Trim(word, "0") == ""
		})...)
		return err
	})
	return ids, err
}

// holdAll makes a commit from which all the objects can be reached.
func holdAll(ctx context.Context, g git.Command, objects []git.Object, message string) (string, error) {
	slices.SortFunc(objects, func(a, b git.Object) int { return strings.Compare(a.ID, b.ID) })
	var parents []string
	var listing strings.Builder
	for _, object := range slices.Compact(objects) {
		switch id := object.ID; object.Kind {
		case "commit":
			parents = append(parents, id)
		case "tree":
			fmt.Fprintf(&listing, "040000 tree %s\t%[1]s\n", id)
		case "blob":
			fmt.Fprintf(&listing, "100644 blob %s\t%[1]s\n", id)
		}
	}
	tree, err := g.Input(listing.String()).Line(ctx, "mktree")
	if err != nil {
		return "", err
	}
	return g.Record(ctx, tree, message, parents...)
}
