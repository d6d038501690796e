// Package child runs git, hooks and scripts with nobody there to answer them, and ends what they leave behind.
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"rcd/internal/base/disk"
	"rcd/internal/cell/fence"
	"rcd/internal/proctree"
	"rcd/internal/worktree/tell"
)

const (
	// childLimit ends a hook, a signer or a transfer that would otherwise hang for ever.
	childLimit = 15 * time.Minute
	// childGrace is how long a child has to remove its lock files after SIGTERM,
	// and how long its own children may keep its output open after it exits.
	childGrace = 2 * time.Second
)

// A Job names the session on whose behalf a program runs.
type Job string

// Marker is the environment entry by which a job's processes are found, whatever session they move to.
func (j Job) Marker() string { return "RCD_JOB=" + string(j) }

// EndMarked ends the processes whose environment holds marker, and counts those that survive.
func EndMarked(marker string) {
	_, survivors := proctree.End(nil, marker, childGrace, nil)
	tell.Counters.Add("job_processes_survived", uint64(survivors))
}

// A Spec describes one run of a program, with no terminal and none of rcd's secrets.
type Spec struct {
	Argv           []string
	Dir            string
	Env            []string
	Stdin          string
	Reader         io.Reader // takes the place of stdin
	Stdout, Stderr io.Writer
	Job            Job
	Fence          *fence.Fence
}

// Run runs the program and waits for it. If it has a Job, all that it started ends with it.
func (c Spec) Run(ctx context.Context) error {
	if _, limited := ctx.Deadline(); !limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, childLimit, fmt.Errorf("no result after %v", childLimit))
		defer cancel()
	}
	if c.Job != "" {
		defer EndMarked(c.Job.Marker())
	}
	started, err := proctree.Spawn(ctx, c.program())
	if err == nil {
		err = started.Wait()
	}
	if started != nil && (c.Job != "" || ctx.Err() != nil) {
		started.KillGroup()
	}
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case started == nil && c.Dir != "" && !disk.Exists(c.Dir):
		return FolderGone(c.Dir)
	}
	return err
}

// RunKept runs c below a keeper where the system allows one, with all output going to c.stdout.
func (c Spec) RunKept(ctx context.Context) error {
	if !proctree.KeepsOrphans {
		return c.Run(ctx)
	}
	survivors, err := proctree.RunKept(ctx, c.program(), c.Job.Marker())
	tell.Counters.Add("job_processes_survived", uint64(survivors))
	return err
}

func (c Spec) program() proctree.Program {
	input := c.Reader
	if c.Stdin != "" {
		input = strings.NewReader(c.Stdin)
	}
	return proctree.Program{
		Argv: c.Argv, Dir: c.Dir, Env: c.environ(), Stdin: input, Stdout: c.Stdout, Stderr: c.Stderr,
		Grouping: proctree.OwnSession, OnCancel: proctree.TerminateGroup, Grace: childGrace, Fence: c.Fence,
	}
}

func (c Spec) environ() []string {
	env := slices.Concat(slices.DeleteFunc(os.Environ(), withheld), []string{"PWD=" + c.Dir}, c.Env)
	if c.Job != "" {
		env = append(env, c.Job.Marker())
	}
	return env
}

// withheld reports whether an environment entry is one of rcd's secrets, points
// git at another repository or format, or offers a place to prompt.
func withheld(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	switch name {
	case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE",
		"GIT_CONFIG", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_PREFIX",
		"GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS", "GIT_ASKPASS", "SSH_ASKPASS", "GPG_TTY", "DISPLAY", "WAYLAND_DISPLAY":
		return true
	}
	return strings.HasPrefix(name, "RCD_RELAY_") ||
		strings.HasPrefix(name, "GIT_") && strings.HasSuffix(name, "_PATHSPECS")
}

// Unattended makes git and its helpers fail where they would ask, and speak English.
func Unattended() []string {
	return []string{
		"GIT_TERMINAL_PROMPT=0", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never", "GH_PROMPT_DISABLED=1",
		"GIT_EDITOR=:", "GIT_OPTIONAL_LOCKS=0", "LANGUAGE=C",
	}
}

// FolderGone is the failure to start a program in a folder that does not exist. The system blames the program.
type FolderGone string

func (dir FolderGone) Error() string { return "the folder " + string(dir) + " is gone" }
