package git

import (
	"errors"
	"os/exec"
	"slices"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/worktree/child"
)

// MaxTail is how much of a failing program's output a message quotes.
const MaxTail = 8 << 10

// A Failure is a program's refusal: a message for people over the exit status.
type Failure struct {
	message *protocol.Error
	cause   error
}

func (f Failure) Error() string { return f.message.Error() }

func (f Failure) Unwrap() []error { return []error{f.message, f.cause} }

// ExitCode returns the code that git exited with, or -1 if err is not such a failure.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}

func explain(args []string, cause error, said string) error {
	if errors.As(cause, new(child.FolderGone)) {
		return Moved(protocol.Errorf(protocol.CodeNotFound, "%v", cause))
	}
	if refusal, ok := errors.AsType[*protocol.Error](cause); ok { // git did not start, and this says why
		return refusal
	}
	isName := func(arg string) bool { return !strings.Contains(arg, "=") && arg[0] != '-' }
	name := args[max(0, slices.IndexFunc(args, isName))]
	if ExitCode(cause) < 0 || said == "" {
		said = strings.TrimSpace(protocol.Reason(cause) + "\n" + said)
	}
	message := protocol.Errorf(protocol.CodeFailed, "git %s failed: %s", name, said)
	has := func(text string) bool { return strings.Contains(said, text) }
	switch {
	case has(".lock': File exists"):
		_, path, _ := strings.Cut(said, "Unable to create '")
		path, _, _ = strings.Cut(path, "': File exists")
		message = LockHeld(path)
	case has("terminal prompts disabled"), has("Permission denied (publickey"), has("Host key verification failed"):
		message.Remedy = "nobody can answer git's prompts here: " +
			"sign in once from a terminal, with a credential helper or ssh-agent"
	case has("not a git repository"):
		message = Moved(message)
	case has("failed to sign"), has("failed to write commit object"):
		message.Remedy = "nobody can type a passphrase here: unlock the signing key from a terminal, then try again"
	}
	return Failure{message, cause}
}

// LockHeld is the refusal to work while one of git's lock files is at path.
func LockHeld(path string) *protocol.Error {
	return protocol.Errorf(protocol.CodeConflict, "another git command holds %s", path).
		Fix("wait for it to finish; if none is running, delete that file")
}

// Moved gives a refusal the remedy for a repository that is not where it was.
func Moved(refusal *protocol.Error) *protocol.Error {
	return refusal.Fix("if the repository was moved or renamed, run rcd in its new place, which takes its sessions " +
		"back (if that is open already, first close it with rcd workspaces rm); otherwise put it back").
		Offer(protocol.StepAtMachine)
}
