package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"time"

	"rcd/internal/protocol"
)

// openLimit is how long a folder may take to open. macOS holds the call while it asks, on a screen that nobody may be
// at, whether this program may use Documents, Desktop or Downloads. A service has none of the terminal's grants.
const openLimit = 3 * time.Second

// CodeUnreadable is the code of the problem of a workspace that the daemon may not, or cannot, open.
const CodeUnreadable = "workspace-unreadable"

var errNoAnswer = fmt.Errorf("the system has not let rcd open it within %v", openLimit)

// An accessError says that a folder may well exist, but this process cannot use it.
type accessError struct {
	dir   string
	cause error
}

func (e accessError) Error() string { return fmt.Sprintf("%s: %v", e.dir, e.cause) }

// A lookUp is one attempt to find and open a folder.
type lookUp struct {
	deadline time.Time
	done     chan struct{}
	real     string
	err      error
}

// lookUps holds those of one kind that are in progress, by path. One that the system holds cannot be cancelled, so
// later callers share it: it costs one thread and one wait, however often the folder is asked for.
type lookUps struct{ running sync.Map }

// The look-ups of RealDir, and those of CheckPresent.
var realPaths, presences lookUps

// openInTime returns what find does, unless the system holds that up.
func (all *lookUps) openInTime(dir string, find func(dir string) (string, error)) (string, error) {
	fresh := &lookUp{deadline: time.Now().Add(openLimit), done: make(chan struct{})}
	entry, shared := all.running.LoadOrStore(dir, fresh)
	l := entry.(*lookUp)
	if !shared {
		go func() {
			l.real, l.err = find(dir)
			all.running.Delete(dir)
			close(l.done)
		}()
	}
	select {
	case <-l.done:
		return l.real, l.err
	case <-time.After(time.Until(l.deadline)):
		return "", accessError{dir, errNoAnswer}
	}
}

// checkOpens opens a folder, since a system may show that one exists and still keep it closed.
func checkOpens(dir string) error {
	folder, err := os.Open(dir)
	if errors.Is(err, fs.ErrPermission) {
		return accessError{dir, errors.New("the system does not let rcd open it")}
	} else if err != nil {
		return err
	}
	return folder.Close()
}

// remedyFor returns the remedy for a failure of RealDir: ifMissing, unless the folder is there but closed.
func remedyFor(err error, ifMissing string) string {
	if _, closed := errors.AsType[accessError](err); !closed {
		return ifMissing
	}
	if runtime.GOOS == "darwin" {
		return "answer the dialog on the Mac's screen, or allow rcd under System Settings > Privacy & Security > " +
			"Files & Folders; or keep the project outside Documents, Desktop and Downloads"
	}
	return "check the folder's permissions, and that its disk or server answers"
}

// SkippedWorkspace words a failure of RealDir for a workspace that is open.
func SkippedWorkspace(err error) protocol.Problem {
	problem := protocol.Problem{
		Code: "workspace-missing", Level: protocol.LevelWarning, Message: "a workspace is skipped: " + err.Error(),
		Remedy: remedyFor(err,
			"if it has moved, run rcd in its new place; else put it back, or forget it with rcd workspaces rm"),
	}
	if _, closed := errors.AsType[accessError](err); closed {
		problem.Code, problem.Level = CodeUnreadable, protocol.LevelError
	}
	return problem
}

// CheckAccess fails for a folder that is there but closed to this process, in which git would hang or fail.
func CheckAccess(dir string) error {
	_, err := RealDir(dir)
	if _, closed := errors.AsType[accessError](err); closed {
		return protocol.GateErrorf(Workspace, "%v", err).Fix("%s", remedyFor(err, ""))
	}
	return nil
}
