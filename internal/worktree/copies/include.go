package copies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/tell"
)

const includeFile = ".worktreeinclude"

// IncludeFolders returns those of the checkout's top and the workspace that have an include file.
func (t Target) IncludeFolders() []string {
	folders := slices.Compact([]string{t.SourceRoot(), disk.RealPath(t.Workspace)})
	return slices.DeleteFunc(folders, func(folder string) bool { return !HasIncludeFile(folder) })
}

// HasIncludeFile reports whether folder has an include file.
func HasIncludeFile(folder string) bool { return disk.Exists(filepath.Join(folder, includeFile)) }

// IncludeNamed copies the ignored files at or under paths, which lead from the top of the checkout.
func (t Target) IncludeNamed(ctx context.Context, paths []string, out io.Writer) error {
	matched, err := git.In(t.SourceRoot()).IgnoredUnder(ctx, paths)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(matched, func(file string) bool { return strings.HasPrefix(file+"/", path+"/") })
	})
	if len(missing) > 0 {
		tell.Counters.Add("includes_skipped", uint64(len(missing)))
		fmt.Fprintf(out, "Not copied, because your checkout has no such ignored file: %s\n", tell.SomeOf(missing))
	}
	return t.includeMatched(ctx, "The workspace's setup", t.SourceRoot(), matched, out)
}

// Include copies the ignored files that folder's include file matches.
func (t Target) Include(ctx context.Context, folder string, out io.Writer) error {
	matched, err := t.matchIncludes(ctx, folder)
	if err != nil {
		return err
	}
	return t.includeMatched(ctx, includeFile, folder, matched, out)
}

// includeMatched copies those of the matched files, in folder, that are ignored. list names what matched them.
func (t Target) includeMatched(ctx context.Context, list, folder string, matched []string, out io.Writer) error {
	wanted, err := git.In(folder).Ignored(ctx, matched)
	if err != nil {
		return err
	}
	prefix := strings.TrimPrefix(folder+"/", t.SourceRoot()+"/")
	if err := t.includeIgnoreFiles(ctx, folder, prefix, wanted); err != nil {
		return err
	}
	// A secret that the session's branch does not ignore would end up in a commit.
	safe, err := git.In(filepath.Join(t.Path, prefix)).Ignored(ctx, wanted)
	if err != nil {
		return err
	}
	kept, err := t.includeFiles(ctx, prefix, safe)
	if err != nil {
		return fmt.Errorf("copy the included files: %w", err)
	}
	fmt.Fprintf(out, "%s matches %s: %s\n",
		list, tell.Count(len(safe), "ignored file"), cmp.Or(tell.SomeOf(safe), "none"))
	if len(kept) > 0 {
		fmt.Fprintf(out, "Kept as this session has them, although yours differ: %s\n", tell.SomeOf(kept))
	}
	if skipped := len(wanted) - len(safe); skipped > 0 {
		tell.Counters.Add("includes_skipped", uint64(skipped))
		left := slices.DeleteFunc(wanted, func(path string) bool {
			_, found := slices.BinarySearch(safe, path)
			return found
		})
		fmt.Fprintf(out, "Not copied, because this branch does not ignore them: %s\n", tell.SomeOf(left))
	}
	return nil
}

// matchIncludes lets git apply the patterns, with folder as the top and no file tracked.
func (t Target) matchIncludes(ctx context.Context, folder string) ([]string, error) {
	path := filepath.Join(folder, includeFile)
	if err := CheckTyped(path); err != nil {
		return nil, err
	}
	patterns, err := plain.ReadFile(path)
	if err != nil {
		return nil, err
	}
	index, err := git.In(folder).With("GIT_DIR="+t.GitDir, "GIT_WORK_TREE="+folder).Scratch("")
	if err != nil {
		return nil, err
	}
	defer index.Close()
	lines := strings.FieldsFunc(string(patterns), func(r rune) bool { return r == '\r' || r == '\n' })
	if err := os.WriteFile(index.Path+".patterns", []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		return nil, err
	}
	return index.Records(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+index.Path+".patterns")
}

// ignoreFilesFor returns the .gitignore files in the folders of the paths, and above them.
func ignoreFilesFor(folder string, paths []string) (files []string) {
	seen := map[string]bool{".": true}
	for _, path := range paths {
		for dir := filepath.Dir(path); !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			if file := filepath.Join(dir, ".gitignore"); disk.Exists(filepath.Join(folder, file)) {
				files = append(files, file)
			}
		}
	}
	return files
}

// includeIgnoreFiles copies the untracked .gitignore by which a folder such as .venv ignores itself.
// Until that is there, the session's branch ignores nothing in the folder.
func (t Target) includeIgnoreFiles(ctx context.Context, folder, prefix string, wanted []string) error {
	files, err := git.In(folder).Ignored(ctx, ignoreFilesFor(folder, wanted))
	if err != nil {
		return err
	}
	target := filepath.Join(t.Path, prefix)
	files = slices.DeleteFunc(files, func(file string) bool {
		return disk.Exists(filepath.Join(target, file)) || !t.takesCopy(filepath.Join(prefix, file))
	})
	for _, file := range files {
		if _, err := t.copyIn(sourceAt(filepath.Join(folder, file)), filepath.Join(prefix, file)); err != nil {
			return err
		}
	}
	hidden, err := git.In(target).Ignored(ctx, files)
	for _, file := range files {
		if !slices.Contains(hidden, file) { // it was ignored by a rule that only the user's checkout has
			err = errors.Join(err, t.remove(filepath.Join(prefix, file)))
		}
	}
	return err
}

// includeFiles copies files and folders from the user's checkout. It renews an earlier copy whose
// original has changed, unless the session has edited it: those it returns.
func (t Target) includeFiles(ctx context.Context, prefix string, paths []string) (kept []string, err error) {
	notes, err := t.readManifest(includedCopies)
	if err != nil {
		return nil, err
	}
	source := t.SourceRoot()
	includeOne := func(from string, entry fs.DirEntry, err error) error {
		err = cmp.Or(err, ctx.Err())
		if err != nil || entry.Type() != fs.ModeSymlink && !entry.Type().IsRegular() {
			return err
		}
		path, file := strings.TrimPrefix(from, source+"/"), sourceAt(from)
		note, now := notes[path], signatureOf(filepath.Join(t.Path, path))
		switch {
		case now != "" && note.original == file.signature:
		case now == "" || now == note.copy:
			notes[path], err = t.copyIn(file, path)
			if err != nil {
				notes[path] = note
			}
		case file.matches(filepath.Join(t.Path, path)):
			notes[path] = copied{original: file.signature, copy: now}
		default:
			kept = append(kept, path)
		}
		return err
	}
	for _, path := range paths {
		if err == nil {
			err = filepath.WalkDir(filepath.Join(source, prefix, path), includeOne)
		}
	}
	return kept, errors.Join(err, t.writeManifest(includedCopies, notes))
}

// AsSetup calls setup. What that does to the included files is no edit of the session's, since the next
// setup does it again, so it does not keep them from being renewed.
func (t Target) AsSetup(setup func() error) error {
	notes, err := t.readManifest(includedCopies)
	if err != nil {
		return err
	}
	var untouched []string
	for path, note := range notes {
		if signatureOf(filepath.Join(t.Path, path)) == note.copy {
			untouched = append(untouched, path)
		}
	}
	err = setup()
	for _, path := range untouched {
		notes[path] = copied{original: notes[path].original, copy: signatureOf(filepath.Join(t.Path, path))}
	}
	return cmp.Or(err, t.writeManifest(includedCopies, notes))
}

// maxTypedFile bounds the two files that a workspace configures rcd with.
const maxTypedFile = 1 << 20

// CheckTyped fails unless path is a file that a person could have typed.
func CheckTyped(path string) error {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxTypedFile) {
		return fmt.Errorf("%s is not a text file of up to 1 MiB", path)
	}
	return err
}
