package runs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rcd/internal/base/disk"
	"rcd/internal/base/pattern"
	"rcd/internal/protocol"
	"rcd/internal/worktree/copies"
	"rcd/internal/worktree/git"
)

// maxNesting bounds submodules within submodules.
const maxNesting = 8

// inert matches the settings that cannot name a program. Git has too many that can, and gains more, so every other
// setting of the repository's own is shown.
var inert = pattern.Lazy(`^(` + strings.Join([]string{
	`core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol)`,
	`core\.(sparsecheckout|sparsecheckoutcone|untrackedcache|worktree|hookspath)`,
	`extensions\.(objectformat|refstorage|worktreeconfig)`,
	`remote\..+\.(fetch|push|tagopt|prune|mirror|promisor|partialclonefilter|gh-resolved)`,
	`branch\..+\.(merge|rebase|description|vscode-merge-base|gh-merge-base)`,
	`submodule\.(.+\.)?(active|branch)`, `lfs\.(repositoryformatversion|.+\.access|.+\.locksverify)`,
	`(user|author|committer|color|gui|http|index|pull|push|rerere)\..+`, `(commit|tag)\.gpgsign`,
}, "|") + `)$`)

// address matches the settings that name a remote, which run a program only in the form helper::address.
var address = pattern.Lazy(`^((remote|submodule)\..+\.(url|pushurl)|branch\..+\.(remote|pushremote))$`)

// addGit shows the hooks and settings of the checkout at dir, and of its submodules, in which git status also runs.
func (s *survey) addGit(ctx context.Context, dir string, depth int) error {
	if depth > maxNesting {
		return protocol.Errorf(protocol.CodeLimit, "submodules are nested more than %d deep", maxNesting)
	}
	if err := s.addHooks(ctx, dir); err != nil {
		return err
	}
	if err := s.addSettings(ctx, dir); err != nil {
		return err
	}
	entries, err := offline(dir).Records(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry, git.SubmoduleMode) {
			continue
		}
		_, path, _ := strings.Cut(entry, "\t")
		folder := filepath.Join(dir, path)
		if filepath.IsLocal(path) && disk.RealPath(folder) == folder && disk.Exists(folder+"/.git") {
			if err := s.addGit(ctx, folder, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *survey) addHooks(ctx context.Context, dir string) error {
	g := offline(dir)
	set, err := g.Lookup(ctx, "config", "--show-scope", "--type=path", "--get", "core.hooksPath")
	if err != nil {
		return err
	}
	scope, folder, _ := strings.Cut(set, "\t")
	if filepath.IsAbs(folder) && !isOwn(scope) {
		return nil // the user's hooks for every repository
	}
	if set == "" {
		folder, err = g.Line(ctx, "rev-parse", "--git-path", "hooks")
		if err != nil {
			return err
		}
	}
	folders := slices.Compact([]string{copies.HookFolder(folder), filepath.Clean(folder)})
	for _, folder := range folders {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		if err := s.addHooksIn(folder); err != nil {
			return err
		}
	}
	if set == "" || dir != s.top || !filepath.IsLocal(folder) {
		return nil
	}
	return s.addCommitted(ctx, kindHook, folders, func(path, _ string) bool { return isHook(filepath.Base(path)) })
}

// addHooksIn takes no account of a file's mode, since husky runs its scripts with sh.
func (s *survey) addHooksIn(folder string) error {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	for _, entry := range entries {
		if !entry.IsDir() && isHook(entry.Name()) {
			s.addFile(kindHook, filepath.Join(folder, entry.Name()))
		}
	}
	return err
}

func isHook(name string) bool { return !strings.HasSuffix(name, ".sample") && name != ".gitignore" }

func isOwn(scope string) bool { return scope == "local" || scope == "worktree" }

func (s *survey) addSettings(ctx context.Context, dir string) error {
	records, err := offline(dir).Records(ctx, "config", "--list", "--show-scope", "--show-origin", "-z")
	if err != nil {
		return err
	}
	where := ""
	if dir != s.top {
		where = ", in " + s.name(dir)
	}
	for record := range slices.Chunk(records, 3) {
		if len(record) != 3 {
			return git.Unreadable(record[0])
		}
		key, value, _ := strings.Cut(record[2], "\n")
		plainAddress := address().MatchString(key) && !strings.Contains(value, "::")
		if !isOwn(record[0]) || inert().MatchString(key) || plainAddress {
			continue
		}
		s.add(kindSetting, key+where, value)
		if strings.HasPrefix(key, "includeif.") { // its condition may hold only in a session's worktree
			s.addFile(kindSetting, includedFile(dir, strings.TrimPrefix(record[1], "file:"), value))
		}
	}
	return nil
}

// includedFile resolves the path that the configuration file at origin includes.
func includedFile(dir, origin, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		home, _ := os.UserHomeDir() // without one, git cannot find the file either
		return filepath.Join(home, rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(origin), path)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return path
}

// Homes returns the folders that git takes for the checkout at dir, and for its repository. A .git file or a setting
// can put either anywhere.
func Homes(ctx context.Context, dir string) (checkout, repository string, _ error) {
	checkout, err := offline(dir).Line(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return "", "", err
	}
	repository, err = offline(dir).Line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	return disk.RealPath(checkout), disk.RealPath(repository), err
}
