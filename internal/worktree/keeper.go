package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"rcd/internal/proctree"
)

// KeeperCommand is the hidden subcommand of rcd that runs Keep.
const KeeperCommand = "keeper"

// reportFD is the pipe on which a keeper writes its program's wait status, in decimal.
const reportFD = 3

// Keep is the keeper process. It runs a program and adopts its orphans, so that a server
// which detaches and overwrites its environment, as nginx and Redis do, stays a descendant.
// It returns when the last of them has ended.
func Keep(argv []string) error {
	report := os.NewFile(reportFD, "report")
	if info, err := report.Stat(); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return errors.New("only the daemon starts a keeper")
	}
	syscall.CloseOnExec(reportFD)
	proctree.SetName("rcd-keeper")
	if err := proctree.AdoptOrphans(); err != nil {
		return err
	}
	// It must outlast what it keeps. Ignoring the signal would make the program ignore it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	program := exec.Command(argv[0], argv[1:]...)
	program.Stdout, program.Stderr = os.Stdout, os.Stderr
	program.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := program.Start(); err != nil {
		return err
	}
	_ = errors.Join(os.Stdout.Close(), os.Stderr.Close())
	proctree.Reap(program.Process.Pid, func(status syscall.WaitStatus) { _, _ = fmt.Fprintln(report, uint32(status)) })
	return nil
}

// runKept runs c below a keeper where the system allows one, with all output going to c.stdout.
func (c child) runKept(ctx context.Context) error {
	if !proctree.KeepsOrphans {
		return c.run(ctx)
	}
	cmd, output, report, err := c.startKeeper()
	if err != nil {
		return err
	}
	defer func() { _ = report.Close() }()
	keeper, _ := proctree.Find(cmd.Process.Pid) // not yet waited for, so it is there
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(c.stdout, output)
		_ = output.Close()
	}()

	defer context.AfterFunc(ctx, func() { _ = report.Close() })()
	var status syscall.WaitStatus
	_, unreported := fmt.Fscanln(report, &status)
	select {
	case <-drained:
	case <-ctx.Done():
	case <-time.After(childGrace):
	}
	endMarked(c.job.marker(), keeper)
	_ = output.SetReadDeadline(time.Now().Add(childGrace))
	<-drained
	keeperErr := cmd.Wait()
	switch {
	case unreported == nil && status == 0:
		return nil
	case unreported == nil:
		return errors.New(proctree.Describe(status))
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fmt.Errorf("rcd's keeper process ended before it: %w", cmp.Or(keeperErr, unreported))
}

func (c child) startKeeper() (cmd *exec.Cmd, output, report *os.File, err error) {
	self, selfErr := proctree.Self()
	output, theirOutput, outputErr := os.Pipe()
	report, theirReport, reportErr := os.Pipe()
	cmd = &exec.Cmd{
		Path: self, Args: slices.Concat([]string{"rcd", KeeperCommand}, c.argv), Dir: c.dir, Env: c.environ(),
		Stdout: theirOutput, Stderr: theirOutput, ExtraFiles: []*os.File{theirReport},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err = errors.Join(selfErr, outputErr, reportErr); err == nil {
		err = cmd.Start()
	}
	_ = errors.Join(theirOutput.Close(), theirReport.Close())
	if err != nil {
		_ = errors.Join(output.Close(), report.Close())
	}
	return cmd, output, report, err
}
