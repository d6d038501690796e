// Package git runs the git program and reads what it prints. It knows nothing of sessions.
package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/worktree/child"
)

// MaxGitOutput bounds what one git command may print for rcd to parse.
const MaxGitOutput = 64 << 20

// ErrTooLarge means that a command printed more than its limit.
var ErrTooLarge = protocol.Errorf(protocol.CodeTooLarge, "git printed more than rcd reads at once").
	Fix("use git itself in the session's directory")

// A Command says where and how to run the git program. The methods that configure it return changed copies.
type Command struct {
	Dir      string
	env      []string
	settings []string
	without  []string
	stdin    string
	// reader and writer, if set, take the place of stdin and of the output that is returned.
	reader io.Reader
	writer io.Writer
	limit  int
	job    child.Job
	report func(phase string, percent int)

	fencing fencing
}

// In runs git in dir.
func In(dir string) Command { return Command{Dir: dir} }

// With adds entries to the environment.
func (g Command) With(env ...string) Command {
	g.env = slices.Concat(g.env, env)
	return g
}

// Set overrides settings, each given as key=value.
func (g Command) Set(settings ...string) Command {
	g.settings = slices.Clip(g.settings)
	for _, setting := range settings {
		g.settings = append(g.settings, "-c", setting)
	}
	return g
}

// Input gives the command text as its standard input.
func (g Command) Input(text string) Command {
	g.stdin = text
	return g
}

// Into has the command print to w, and return nothing. An error of w ends the command.
func (g Command) Into(w io.Writer) Command {
	g.writer = w
	return g
}

// Without has DiffTrees leave out these files and folders.
func (g Command) Without(paths []string) Command {
	g.without = paths
	return g
}

// UpTo limits the bytes that the command may print.
func (g Command) UpTo(limit int) Command {
	g.limit = limit
	return g
}

// As marks a command that may start the user's programs, such as hooks, so that those end with it.
func (g Command) As(j child.Job) Command {
	g.job = j
	return g
}

// fixedConfig stops git from leaving processes behind or changing the
// repository's format, and from disguising names or hiding edits.
func fixedConfig() []string {
	return []string{
		"--no-pager", "-c", "color.ui=false", "-c", "core.quotePath=false", "-c", "core.fsmonitor=false",
		"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "submodule.recurse=false",
		"-c", "worktree.useRelativePaths=false", "-c", "core.askPass=", "-c", "core.ignoreStat=false",
		"-c", "diff.orderFile=" + os.DevNull,
	}
}

// Output returns what git printed, also when it fails.
func (g Command) Output(ctx context.Context, args ...string) (string, error) {
	if strings.Contains(strings.Join(args, ""), "\x00") {
		return "", protocol.Errorf(protocol.CodeInvalid, "a name has a NUL character, which git cannot take").
			Fix("type the name again")
	}
	stdout, stderr := head{limit: cmp.Or(g.limit, MaxGitOutput)}, plain.Tail{Limit: MaxTail}
	var errorOutput io.Writer = &stderr
	progress := progressFilter{report: g.report, rest: &stderr}
	if g.report != nil {
		errorOutput = &progress
	}
	run := child.Spec{
		Argv: slices.Concat([]string{"git"}, fixedConfig(), g.settings, args), Dir: g.Dir, Job: g.job,
		Env: slices.Concat(child.Unattended(), g.env), Stdin: g.stdin, Reader: g.reader,
		Stdout: cmp.Or[io.Writer](g.writer, &stdout), Stderr: errorOutput,
	}
	if g.IsFenced() {
		if err := g.fencing.enclose(ctx, &run); err != nil {
			return "", err
		}
	}
	err := run.Run(ctx)
	progress.endLine()
	switch {
	case stdout.full:
		return "", ErrTooLarge
	case errors.Is(err, exec.ErrNotFound):
		return "", protocol.Errorf(protocol.CodeUnavailable, "git is not on rcd's PATH").Fix("install git")
	case err != nil:
		said := plain.Tail{Limit: MaxTail}
		if g.job != "" || stderr.String() == "" { // git commit and a pre-push hook give reasons on standard output
			_, _ = io.WriteString(&said, stdout.text.String())
		}
		return stdout.text.String(), explain(args, err, strings.TrimSpace(said.String()+"\n"+stderr.String()))
	}
	return stdout.text.String(), nil
}

// Run runs a command whose output is of no use.
func (g Command) Run(ctx context.Context, args ...string) error {
	_, err := g.Output(ctx, args...)
	return err
}

// Line returns the output less its final newline.
func (g Command) Line(ctx context.Context, args ...string) (string, error) {
	out, err := g.Output(ctx, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// Records returns the output of a command that ends each record with NUL.
func (g Command) Records(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.Output(ctx, args...)
	return SplitNUL(out), err
}

// Lookup is Line for a command that exits with 1 when there is no answer.
func (g Command) Lookup(ctx context.Context, args ...string) (string, error) {
	out, err := g.Line(ctx, args...)
	if ExitCode(err) == 1 {
		return "", nil
	}
	return out, err
}

// SplitNUL splits text in which each record ends with NUL.
func SplitNUL(s string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(s, "\x00"), "\x00")
}

// JoinNUL is the reverse of SplitNUL.
func JoinNUL(records []string) string {
	if len(records) == 0 {
		return ""
	}
	return strings.Join(records, "\x00") + "\x00"
}

// A head keeps the start of a stream. It refuses what passes its limit, which ends the program that writes.
type head struct {
	text  strings.Builder
	limit int
	full  bool
}

func (h *head) Write(p []byte) (int, error) {
	if h.text.Len()+len(p) > h.limit {
		h.full = true
		return 0, ErrTooLarge
	}
	h.text.Grow(len(p)) // which doubles, whereas Write would copy a long output many times over
	return h.text.Write(p)
}

// Words returns the output of a command that prints ids.
func (g Command) Words(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.Output(ctx, args...)
	return strings.Fields(out), err
}

// Quote writes a path as git reads one where any character may occur.
func Quote(path string) string { return `"` + escaper.Replace(path) + `"` }

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
