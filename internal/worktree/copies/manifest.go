package copies

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"golang.org/x/sys/unix"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/state/statefile"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/tell"
)

// The kinds of file that rcd copies from the user's checkout. These are the names of their manifests.
const (
	includedCopies = "included"
	agentCopies    = "agent"
	hookCopies     = "hooks"
)

// A signature changes whenever a file is written. A missing file has the empty one.
type signature string

func signatureOf(path string) signature {
	info, err := os.Lstat(path)
	if err != nil {
		return ""
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, _ := os.Readlink(path) // a link that has just gone gets a signature that matches nothing
		return linkSignature(target)
	}
	written := signature(fmt.Sprint(info.Mode(), info.Size(), info.ModTime().UnixNano()))
	return cmp.Or(settingsSignature(path, info), written)
}

// rewrittenSettings are the files to which Qwen Code and opencode add "$version" or "$schema" as they start.
var rewrittenSettings = []string{"settings.json", "opencode.json", "opencode.jsonc"}

const settingsMark = "settings "

// settingsSignature goes by what such a file says, so that the addition does not pass for the session's edit.
// Any other file has the empty one.
func settingsSignature(path string, info fs.FileInfo) signature {
	if !slices.Contains(rewrittenSettings, info.Name()) || !info.Mode().IsRegular() || info.Size() > maxScanned {
		return ""
	}
	text, _ := plain.ReadFile(path) // no text is no object either
	value, err := hujson.Parse(append(text, '\n'))
	settings, isObject := value.Value.(*hujson.Object)
	if err != nil || !isObject {
		return ""
	}
	settings.Members = slices.DeleteFunc(settings.Members, func(member hujson.ObjectMember) bool {
		name, _ := member.Name.Value.(hujson.Literal)
		return name.String() == "$version" || name.String() == "$schema"
	})
	value.Minimize()
	return signature(fmt.Sprintf("%s%x", settingsMark, sha256.Sum256(value.Pack())))
}

func linkSignature(target string) signature { return signature("link to " + target) }

// A sourceFile is a file in the user's checkout.
type sourceFile struct {
	path      string
	signature signature
	// link is set if the copy is to be a symlink, and is its target.
	link string
	// overrides means that it also takes the place of a tracked file which the session has not changed.
	overrides bool
}

// sourceAt describes a file or a symlink, to be copied as it is.
func sourceAt(path string) sourceFile {
	link, _ := os.Readlink(path) // fails for all but a symlink
	return sourceFile{path: path, signature: signatureOf(path), link: link}
}

// matches reports whether the file at path is what a copy would be. If unsure, it says no.
func (s sourceFile) matches(path string) bool {
	if s.link != "" || strings.HasPrefix(string(s.signature), settingsMark) {
		return signatureOf(path) == s.signature
	}
	theirs, theirErr := os.Lstat(s.path)
	ours, ourErr := os.Lstat(path)
	if theirErr != nil || ourErr != nil || !ours.Mode().IsRegular() || !theirs.Mode().IsRegular() {
		return false
	}
	if ours.Size() != theirs.Size() || isExecutable(ours) != isExecutable(theirs) {
		return false
	}
	return disk.SameBytes(context.Background(), s.path, path)
}

func isExecutable(info fs.FileInfo) bool { return info.Mode()&0o100 != 0 }

// A copied is the note of one copy. Its signatures tell later which side has changed since.
type copied struct {
	original, copy signature
	// tracked means that the copy lies over a tracked file.
	tracked bool
}

// A manifest holds the notes of one kind of copy, by path from the top of the worktree.
type manifest map[string]copied

// manifestFields is how many NUL-ended fields a note takes on disk. JSON would damage a name that is not UTF-8.
const manifestFields = 4

func (t Target) readManifest(kind string) (manifest, error) {
	m := manifest{}
	data, err := os.ReadFile(t.CopiesPath(kind))
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	for note := range slices.Chunk(git.SplitNUL(string(data)), manifestFields) {
		if len(note) == manifestFields && filepath.IsLocal(note[0]) {
			m[note[0]] = copied{signature(note[1]), signature(note[2]), note[3] == "true"}
		}
	}
	return m, err
}

func (t Target) writeManifest(kind string, m manifest) error {
	var fields []string
	for _, path := range slices.Sorted(maps.Keys(m)) {
		note := m[path]
		fields = append(fields, path, string(note.original), string(note.copy), strconv.FormatBool(note.tracked))
	}
	return t.keepBesideCopies(kind, git.JoinNUL(fields))
}

// keepBesideCopies writes a file in copiesFolder, unless it is right already. A missing one counts as empty.
func (t Target) keepBesideCopies(name, text string) error {
	path := t.CopiesPath(name)
	if old, _ := os.ReadFile(path); string(old) == text {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return statefile.Write(path, []byte(text))
}

// copyIn puts a copy at path, whole or not at all, in place of any file that is there.
func (t Target) copyIn(s sourceFile, path string) (copied, error) {
	draft, to := t.ScratchPath(), filepath.Join(t.Path, path)
	err := cmp.Or(os.MkdirAll(filepath.Dir(draft), 0o700), disk.RemoveAll(draft))
	if err == nil {
		err = s.copyTo(draft)
	}
	if err == nil {
		err = t.WithFiles(func(files *os.Root) error { return moveIn(draft, files, path) })
	}
	if err != nil {
		return copied{}, errors.Join(err, disk.RemoveAll(draft))
	}
	return copied{original: s.signature, copy: signatureOf(to)}, nil
}

// moveIn renames a file from elsewhere to a path among files.
func moveIn(from string, files *os.Root, path string) error {
	if err := files.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	folder, err := files.OpenFile(filepath.Dir(path), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := unix.Renameat(unix.AT_FDCWD, from, int(folder.Fd()), filepath.Base(path)); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: filepath.Join(files.Name(), path), Err: err}
	}
	return nil
}

func (t Target) remove(path string) error {
	return t.WithFiles(func(files *os.Root) error { return files.Remove(path) })
}

func (s sourceFile) copyTo(path string) error {
	if s.link != "" {
		return os.Symlink(s.link, path)
	}
	source, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if reflink(source, path) != nil {
		tell.Counters.Inc("includes_copied_without_reflink")
		if err := disk.WriteNew(path, source, 0o600); err != nil {
			return err
		}
	}
	return cmp.Or(os.Chmod(path, info.Mode().Perm()), os.Chtimes(path, info.ModTime(), info.ModTime()))
}

// takesCopy reports whether a file written at path would be in the worktree itself, and
// not behind a symlink or in a submodule.
func (t Target) takesCopy(path string) bool {
	for folder := filepath.Dir(path); folder != "."; folder = filepath.Dir(folder) {
		dir := filepath.Join(t.Path, folder)
		info, err := os.Lstat(dir)
		if err != nil {
			continue
		}
		if !info.IsDir() || disk.Exists(filepath.Join(dir, ".git")) {
			return false
		}
		if disk.Exists(filepath.Join(t.SourceRoot(), folder, ".git")) {
			if entries, _ := os.ReadDir(dir); len(entries) == 0 { // a submodule that is not checked out yet
				return false
			}
		}
	}
	return true
}
