package inventory

import (
	"context"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/state/statefile"
	"rcd/internal/worktree/site"
	"rcd/internal/worktree/store"
)

const (
	// setupNotes lies in git's folder for a worktree. It holds the stamp of each file that a setup has made in a
	// shared folder, in stampSize bytes.
	setupNotes = "rcd-setup-made"
	stampSize  = 8
	// maxNoted bounds the notes. A file that has none is judged like any other.
	maxNoted = 500_000
)

// stamps identifies files as they once were. Any write gives a file another stamp, and the move to the trash does not.
type stamps map[store.Stamp]bool

func stampOf(root, name string) store.Stamp { return store.Sight(site.Site{Path: root}, name).Stamp }

// NoteSetup calls setup, and notes the files that it makes in shared folders, since another setup would make them
// again. One that was there before stays a person's, even if the setup changes it.
func NoteSetup(ctx context.Context, t site.Site, setup func() error) error {
	before, listErr := sharedFiles(ctx, t)
	err := setup()
	admin := t.AdminDir()
	if listErr != nil || admin == "" {
		return err
	}
	noted := readSetupNotes(admin)
	after, _ := sharedFiles(ctx, t) // without notes, files only hold their entry in the trash
	var notes []byte
	for name, stamp := range after {
		if was, existed := before[name]; (!existed || noted[was]) && stamp != 0 && len(notes) < maxNoted*stampSize {
			notes = binary.BigEndian.AppendUint64(notes, uint64(stamp))
		}
	}
	if len(notes) > 0 {
		_ = statefile.Write(filepath.Join(admin, setupNotes), notes) // likewise
	}
	return err
}

func readSetupNotes(admin string) stamps {
	noted := stamps{}
	if admin == "" {
		return noted
	}
	notes, _ := os.ReadFile(filepath.Join(admin, setupNotes)) // most worktrees have none
	for ; len(notes) >= stampSize; notes = notes[stampSize:] {
		noted[store.Stamp(binary.BigEndian.Uint64(notes))] = true
	}
	return noted
}

// sharedFiles returns the stamps of the ignored files in shared folders.
func sharedFiles(ctx context.Context, t site.Site) (map[string]store.Stamp, error) {
	ignored, err := t.Work().Records(ctx,
		"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	found := map[string]store.Stamp{}
	isShared := func(folder string) bool { return matchesAny(sharedFolders, folder) }
	visit := func(full string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(full, t.Path+"/")
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || matchesAny(toolFolders, entry.Name())):
			return fs.SkipDir
		case !entry.IsDir() && slices.ContainsFunc(strings.Split(filepath.Dir(name), "/"), isShared):
			found[name] = stampOf(t.Path, name)
		}
		return ctx.Err()
	}
	for _, name := range ignored {
		if err := filepath.WalkDir(filepath.Join(t.Path, name), visit); err != nil {
			return nil, err
		}
	}
	return found, nil
}
