package proctree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// KeeperCommand is the hidden subcommand of rcd that runs Keep.
const KeeperCommand = "keeper"

const keeperName = "rcd-keeper"

// IsKeeper reports whether a process is a keeper. In a sandbox, one leads the Unix session of each agent.
func IsKeeper(pid int) bool {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)) // only Linux has this file, or a sandbox
	return string(name) == keeperName+"\n"
}

// reportFD is the pipe on which a keeper writes its script's wait status, in decimal.
const reportFD = 3

// Keep is the keeper process. It runs a script and adopts its orphans, so that a server
// which detaches and overwrites its environment, as nginx and Redis do, stays a descendant.
// It returns when the last of them has ended.
func Keep(argv []string) error {
	report := os.NewFile(reportFD, "report")
	if info, err := report.Stat(); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return errors.New("only the daemon starts a keeper")
	}
	syscall.CloseOnExec(reportFD)
	SetName(keeperName)
	if err := AdoptOrphans(); err != nil {
		return err
	}
	// The keeper must outlast the script. It catches SIGTERM, since the script would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	if argv[0] == tetherFlag {
		return keepTethered(report, argv[1:])
	}
	program := Program{Argv: argv, Stdout: os.Stdout, Stderr: os.Stderr, Grouping: OwnSession}
	script, err := Spawn(context.Background(), program)
	if err != nil {
		return err
	}
	_ = errors.Join(os.Stdout.Close(), os.Stderr.Close())
	Reap(script.PID, func(status syscall.WaitStatus) { _, _ = fmt.Fprintln(report, uint32(status)) })
	return nil
}

// RunKept runs a script below a keeper, which needs a system that KeepsOrphans. Both kinds of output go to
// script.Stdout, and there is no input. When the script or ctx ends, so do the script's descendants and
// the processes whose environment holds marker. It also returns how many of them could not be ended.
func RunKept(ctx context.Context, script Program, marker string) (survivors int, err error) {
	keeper, output, report, err := startKeeper(script)
	if err != nil {
		return 0, err
	}
	defer func() { _ = report.Close() }()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(script.Stdout, output)
		_ = output.Close()
	}()

	defer context.AfterFunc(ctx, func() { _ = report.Close() })()
	var status syscall.WaitStatus
	_, unreported := fmt.Fscanln(report, &status)
	// What the script left in the background may still have last words.
	select {
	case <-drained:
	case <-ctx.Done():
	case <-time.After(script.Grace):
	}
	_, survivors = End([]Process{keeper.Process}, marker, script.Grace, nil)
	_ = output.SetReadDeadline(time.Now().Add(script.Grace))
	<-drained
	keeperErr := keeper.Wait()
	switch {
	case unreported == nil && status == 0:
		return survivors, nil
	case unreported == nil:
		return survivors, errors.New(Describe(status))
	case ctx.Err() != nil:
		return survivors, context.Cause(ctx)
	}
	return survivors, fmt.Errorf("rcd's keeper process ended before it: %w", cmp.Or(keeperErr, unreported))
}

// startKeeper returns the keeper of a script, with the pipes that carry the script's output and its wait status.
func startKeeper(script Program) (keeper *Child, output, report *os.File, err error) {
	script, err = Confined(script)
	if err != nil {
		return nil, nil, nil, err
	}
	output, theirOutput, outputErr := os.Pipe()
	report, theirReport, reportErr := os.Pipe()
	err = errors.Join(outputErr, reportErr)
	if err == nil {
		keeper, err = Spawn(context.Background(), Program{
			Argv: slices.Concat([]string{"rcd", KeeperCommand}, script.Argv), Self: true,
			Dir: script.Dir, Env: script.Env, Grouping: OwnSession,
			Stdout: theirOutput, Stderr: theirOutput, ExtraFiles: []*os.File{theirReport},
		})
	}
	_ = errors.Join(theirOutput.Close(), theirReport.Close())
	if err != nil {
		_ = errors.Join(output.Close(), report.Close())
	}
	return keeper, output, report, err
}
