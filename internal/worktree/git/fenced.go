package git

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"rcd/internal/base/disk"
	"rcd/internal/cell/fence"
	"rcd/internal/worktree/child"
)

// Bounds are what a git command may use while it works on files that a confined agent can change under its hands.
// It writes either those files or git's own, so no symlink among the first can lead a write into the second.
type Bounds struct {
	Files string
	// Own lists git's own folders.
	Own []string
	// Read and Write list what else it needs.
	Read, Write []string
	// Settings turn off the programs that the files' attributes could choose.
	Settings []string
	// Helpers are the filters that may still run. With none, and without Shell, git can start nothing but itself.
	Helpers []string
	Shell   bool
}

// fencing says how a command differs from one that only reads the files.
type fencing struct {
	bounds               func(context.Context) (Bounds, error)
	writesFiles, keepOwn bool
	shell                bool
	// scratch lists rcd's temporary folders.
	scratch []string
}

// Fenced runs the command outside the session's sandbox, within the bounds that find returns.
func (g Command) Fenced(find func(context.Context) (Bounds, error)) Command {
	g.fencing.bounds = find
	return g
}

// IsFenced reports whether Fenced has been called.
func (g Command) IsFenced() bool { return g.fencing.bounds != nil }

// WritingFiles lets a fenced command write the session's files, and nothing of git's but a Scratch.
func (g Command) WritingFiles() Command {
	g.fencing.writesFiles = true
	return g
}

// CheckingOut lets a fenced command write both. That is safe only where no confined process can reach the files.
func (g Command) CheckingOut() Command {
	g.fencing.writesFiles, g.fencing.keepOwn = true, true
	return g
}

// AlsoWriting lets a fenced command write in a folder of rcd's own, which no confined process can reach.
func (g Command) AlsoWriting(folder string) Command {
	g.fencing.scratch = append(slices.Clip(g.fencing.scratch), folder)
	return g
}

// WithShell lets a fenced command run a filter that rcd itself has set.
func (g Command) WithShell() Command {
	g.fencing.shell = true
	return g
}

// systemFolders hold programs, libraries and their settings.
var systemFolders = []string{
	"/usr", "/etc", "/bin", "/lib", "/lib64", "/nix/store", "/home/linuxbrew", "/dev/urandom",
	"/sys/devices/system/cpu",
}

// realGit is git's own file, since the one on PATH may be a script, which a fence would not run.
var realGit = sync.OnceValue(func() string {
	var folder strings.Builder
	err := child.Spec{Argv: []string{"git", "--exec-path"}, Dir: "/", Stdout: &folder}.Run(context.Background())
	if path := filepath.Join(strings.TrimSpace(folder.String()), "git"); err == nil && disk.Exists(path) {
		return path
	}
	path, _ := exec.LookPath("git") // without one, the command fails and says so
	return path
})

// enclose puts a fence around a run of git.
func (f fencing) enclose(ctx context.Context, run *child.Spec) error {
	b, err := f.bounds(ctx)
	if err != nil {
		return err
	}
	installation := filepath.Dir(filepath.Dir(filepath.Dir(realGit()))) // PREFIX/libexec/git-core/git
	loaders, _ := filepath.Glob("/lib*/ld-*.so*")
	onPath, _ := exec.LookPath("git")
	run.Fence = &fence.Fence{
		Read: slices.Concat(systemFolders, b.Read, b.Own, []string{
			b.Files, filepath.Join(installation, "lib"), filepath.Join(installation, "share"),
			filepath.Join(installation, "etc"),
		}),
		Write: slices.Concat(b.Write, f.scratch, []string{os.DevNull}),
		Run:   slices.Concat(loaders, b.Helpers, []string{realGit(), onPath}),
	}
	if f.writesFiles {
		run.Fence.Write = append(run.Fence.Write, b.Files)
	}
	if !f.writesFiles || f.keepOwn {
		run.Fence.Write = append(run.Fence.Write, b.Own...)
	}
	if f.shell || b.Shell {
		run.Fence.Run = append(run.Fence.Run, "/bin/sh")
	}
	// These come first, so that a command's own settings win.
	settings := Command{}.Set(b.Settings...).Set("core.hooksPath=" + os.DevNull).settings
	run.Argv = slices.Concat([]string{realGit()}, settings, run.Argv[1:])
	run.Env = append(run.Env, "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1")
	return nil
}

// SubmoduleOption says how closely a command looks at submodules. To see changes inside one, git would start another
// git there, which obeys that repository's settings. In a confined worktree those are the agent's.
func (g Command) SubmoduleOption() string {
	if g.IsFenced() {
		return "--ignore-submodules=dirty"
	}
	return "--ignore-submodules=none"
}
