package proctree

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const (
	// tetherFlag, as a keeper's first argument, is followed by those that TetheredKeeper adds.
	tetherFlag = "--tethered"
	// tetherFD is the pipe on which a keeper gets signals for its program, one in each byte. It closes when the daemon
	// wants the program ended, and also when the daemon dies.
	tetherFD = 4
	// killedReport follows the wait status on the report pipe, and says how many processes needed SIGKILL.
	killedReport = "killed %d\n"

	// A shell's exit codes for a program that could not be started.
	codeNotRunnable, codeNotFound = 126, 127
)

// A Tethered is a program below a keeper which ends it, and all that it started, once this process lets go or dies.
type Tethered struct {
	keeper *Child
	marker string
	grace  time.Duration
	tether *os.File
	report *os.File

	exited   chan struct{} // closed after status and reported are set
	status   syscall.WaitStatus
	reported bool
	// heard is closed after the keeper's last report, which sets killed.
	heard  chan struct{}
	killed int
}

// Tether starts a program in a session of its own. Only its Argv, Dir, Env, Grace and standard descriptors count, and
// those must be files. marker (NAME=value) is added to its environment. The caller must call End.
func Tether(p Program, marker string) (*Tethered, error) {
	p, err := Confined(p)
	if err != nil {
		return nil, err
	}
	report, theirReport, reportErr := os.Pipe()
	theirTether, tether, tetherErr := os.Pipe()
	t := &Tethered{
		marker: marker, grace: p.Grace, tether: tether, report: report,
		exited: make(chan struct{}), heard: make(chan struct{}),
	}
	err = errors.Join(reportErr, tetherErr)
	if err == nil {
		t.keeper, err = Spawn(context.Background(), Program{
			Argv: TetheredKeeper(p.Argv, marker, p.Grace, OwnSession),
			Self: true, Dir: p.Dir, Env: slices.Concat(p.Env, []string{marker}), Grouping: OwnSession,
			Stdin: p.Stdin, Stdout: p.Stdout, Stderr: p.Stderr, ExtraFiles: []*os.File{theirReport, theirTether},
		})
	}
	_ = errors.Join(theirReport.Close(), theirTether.Close())
	if err != nil {
		_ = errors.Join(report.Close(), tether.Close())
		return nil, err
	}
	go t.readReports()
	return t, nil
}

// TetheredKeeper returns the Argv of a keeper for a program. The keeper's first two extra files are the pipe on which
// it reports the program's wait status in decimal, and the one on which it gets signals until it is to end it.
func TetheredKeeper(argv []string, marker string, grace time.Duration, grouping Grouping) []string {
	own := []string{"rcd", KeeperCommand, tetherFlag, marker, grace.String(), strconv.Itoa(int(grouping))}
	return append(own, argv...)
}

func (t *Tethered) readReports() {
	defer close(t.heard)
	_, err := fmt.Fscanln(t.report, &t.status)
	t.reported = err == nil
	close(t.exited)
	_, _ = fmt.Fscanf(t.report, killedReport, &t.killed) // a keeper that had nothing to end says nothing
}

// Exited is closed when the program itself has ended, or its keeper has.
func (t *Tethered) Exited() <-chan struct{} { return t.exited }

// Status waits for Exited. known is false if the keeper was killed before it could tell.
func (t *Tethered) Status() (_ syscall.WaitStatus, known bool) {
	<-t.exited
	return t.status, t.reported
}

// Signal sends a signal to the program's process group, as a terminal does.
func (t *Tethered) Signal(signal syscall.Signal) { _, _ = t.tether.Write([]byte{byte(signal)}) }

// LeftAny reports whether a program that has exited has left any process running.
func (t *Tethered) LeftAny() bool {
	family := Family([]Process{t.keeper.Process}, t.marker)
	return slices.ContainsFunc(family, func(p Process) bool { return p != t.keeper.Process })
}

// End ends whatever is left of the program, and counts as the function End does.
func (t *Tethered) End(hurry <-chan struct{}) (killed, survivors int) {
	_ = t.tether.Close()
	reaped := make(chan struct{})
	go func() {
		defer close(reaped)
		_ = t.keeper.Wait()
	}()
	select {
	case <-reaped:
	case <-hurry:
	case <-time.After(t.grace + time.Second):
	}
	// The keeper has normally left nothing. But the program may have killed or suspended it.
	killed, survivors = End([]Process{t.keeper.Process}, t.marker, t.grace, hurry)
	_ = t.report.SetReadDeadline(time.Now().Add(time.Second)) // in case the keeper is a survivor
	<-t.heard
	_ = t.report.Close()
	return killed + t.killed, survivors
}

// keepTethered is the part of Keep for a program that Tether has started.
func keepTethered(report *os.File, args []string) error {
	if len(args) < 4 {
		return errors.New("a tethered keeper needs a marker, a grace period, a grouping and a program")
	}
	marker, argv := args[0], args[3:]
	grace, graceErr := time.ParseDuration(args[1])
	grouping, groupingErr := strconv.Atoi(args[2])
	if err := errors.Join(graceErr, groupingErr); err != nil {
		return err
	}
	syscall.CloseOnExec(tetherFD)
	// A daemon under nohup or in the background ignores these, and the program would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT)
	tell := func(status syscall.WaitStatus) { _, _ = fmt.Fprintln(report, uint32(status)) }
	program, err := Spawn(context.Background(), Program{
		Argv: argv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Grouping: Grouping(grouping),
	})
	if err != nil {
		tell(refuseLikeAShell(argv[0], err))
		return nil
	}
	_ = errors.Join(os.Stdin.Close(), os.Stdout.Close(), os.Stderr.Close())

	childless, released := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(childless)
		Reap(program.PID, tell)
	}()
	go func() {
		defer close(released)
		passSignals(program.Process)
	}()
	if KeepsOrphans { // having no child then means that nothing is left
		select {
		case <-childless:
			return nil
		case <-released:
		}
	}
	<-released
	self, _ := Find(os.Getpid())
	killed, _ := End([]Process{self}, marker, grace, nil)
	select {
	case <-childless:
	case <-time.After(time.Second): // a survivor
	}
	_, _ = fmt.Fprintf(report, killedReport, killed)
	return nil
}

// passSignals returns when the tether has closed.
func passSignals(program Process) {
	tether := bufio.NewReader(os.NewFile(tetherFD, "tether"))
	for {
		number, err := tether.ReadByte()
		if err != nil {
			return
		}
		if program.Alive() {
			_ = syscall.Kill(-program.PID, syscall.Signal(number))
		}
	}
}

// refuseLikeAShell says why a program did not start, and returns the status that a shell would exit with.
func refuseLikeAShell(name string, err error) syscall.WaitStatus {
	code, cause := codeNotRunnable, err
	if inner := errors.Unwrap(err); inner != nil {
		cause = inner
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		code = codeNotFound
	}
	fmt.Fprintf(os.Stderr, "rcd: cannot run %q: %v\n", name, cause)
	return syscall.WaitStatus(code << 8)
}
