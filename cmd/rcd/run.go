package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"rcd/internal/client"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/state/config"
	"rcd/internal/term/console"
	"rcd/internal/term/panel"
	"rcd/internal/term/reconnect"
)

// lockRetry is the pause while another process has the state folder and does not answer yet.
const lockRetry = 20 * time.Millisecond

var errNoAnswer = protocol.GateErrorf("state", "another rcd has the state folder and does not answer").
	Fix("wait for it to finish starting or stopping; rcd logs says what it is doing")

func init() { register(newRun) }

// A launch is one use of rcd run.
type launch struct {
	*app
	runFlags
	dir             string
	resume, service bool
	ide             bool
	sessionID       string
	// background is set in a daemon that another command has started, with no terminal and no directory.
	background bool
	// restarted is set in a daemon that has executed itself anew.
	restarted bool
	// environ is the environment as the process got it.
	environ []string
	// fileAtStart is config.toml as the daemon found it. It is nil in single-session mode, which remembers no flag.
	fileAtStart *config.Config
}

func newRun(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [DIR]",
		Short: "Open a directory to remote control, and show the panel",
		Long: `Start the daemon with DIR, or the current directory, as a workspace. On a terminal
it shows the panel with the pairing QR code. If a daemon is running already, DIR
is added to it, and a flag about the reach changes that as rcd reach does.`,
		Args: cobra.MaximumNArgs(1),
	}
	a.makeRun(cmd)
	return cmd
}

func (a *app) makeRun(cmd *cobra.Command) {
	l := &launch{app: a}
	l.bind(cmd)
	l.set.BoolVar(&l.resume, "continue", false, "restart the agents that were running when rcd last ended")
	l.set.StringVar(&l.sessionID, "session-id", "", "resume the session `ID`, whatever its age")
	l.set.BoolVar(&l.ide, "ide", false, "connect to this workspace's editor until the daemon ends")
	l.set.BoolVar(&l.service, "service", false, "run as the installed service")
	_ = l.set.MarkHidden("service")
	l.set.BoolVar(&l.background, "background", false, "run for another command, which has asked the questions")
	_ = l.set.MarkHidden("background")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.onThisMachine(cmd); err != nil {
			return err
		}
		if len(args) > 0 {
			l.dir = args[0]
		}
		l.restarted = os.Getenv(restartedVar) != ""
		l.outdated = os.Getenv(restartedVar) == flagsOutdated
		_ = os.Unsetenv(restartedVar)
		l.environ = os.Environ()
		l.offerExtension(cmd.Context())
		return l.run(cmd.Context())
	}
}

// run joins the daemon if there is one, and otherwise becomes it.
func (l *launch) run(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < reconnect.Patience; time.Sleep(lockRetry) {
		state, err := gate.Claim(l.paths)
		if err == nil {
			defer state.Release()
			return l.beDaemon(ctx, state)
		} else if !errors.Is(err, gate.ErrClaimed) {
			return err
		}
		if l.service {
			continue // a daemon in a terminal may be handing over
		}
		patient, cancel := context.WithTimeout(ctx, reconnect.Patience)
		c, err := l.dialQuietly(patient)
		cancel()
		if err == nil {
			return l.join(ctx, c)
		} else if _, refused := errors.AsType[*protocol.Error](err); refused {
			return err
		}
	}
	if l.service {
		return protocol.GateErrorf("state", "another rcd is running").Fix("end it with rcd shutdown")
	}
	return errNoAnswer
}

// workspaceDir returns the directory to open, or "" for none.
func (l *launch) workspaceDir() string {
	dir := l.dir
	if dir == "" {
		agreed, _ := l.loadConsent() // agree reports a damaged record
		resuming := l.resume || l.sessionID != ""
		onlyResuming := resuming && l.mode == "" && l.agent == "" && len(agreed.Workspaces)+len(agreed.Roots) > 0
		if l.service || l.background || onlyResuming {
			return ""
		}
		dir = "."
	}
	for _, root := range l.paths.WorktreeRoots() {
		if real, err := gate.WorkspaceDir(dir); err == nil && gate.Within(real, root) {
			return "" // a session's worktree belongs to its workspace
		}
	}
	return dir
}

// continuation returns what the flags ask to resume, if anything.
func (l *launch) continuation() (protocol.ContinueArgs, bool) {
	return protocol.ContinueArgs{Session: l.sessionID}, !l.restarted && (l.resume || l.sessionID != "")
}

// join adds the directory to the running daemon, and shows its panel on a terminal.
func (l *launch) join(ctx context.Context, c *client.Client) error {
	defer c.Close()
	warnOfSkew(c)
	status, err := client.Call(ctx, c, protocol.GetStatus, protocol.None{})
	if err != nil {
		return err
	}
	agreed, err := l.loadConsent()
	if err != nil {
		return err
	}
	wanted, err := l.settings(&l.runFlags, agreed)
	if err == nil {
		err = l.checkConflicts(wanted, status.Settings)
	}
	if err != nil {
		return err
	}
	dir := l.workspaceDir()
	if root := agreeOnRoot(ctx, &l.runFlags, dir, agreed); root != "" {
		if _, err := client.Call(ctx, c, protocol.AddRoot, protocol.RootArgs{Dir: root}); err != nil {
			return err
		}
		say(fmt.Sprintf("rcd is already running (pid %d), and serves the repositories under %s.", status.PID, root))
	} else if dir != "" {
		w, err := agreeOnWorkspace(ctx, &l.runFlags, dir, wanted, agreed)
		if err == nil {
			_, err = client.Call(ctx, c, protocol.AddWorkspace, protocol.WorkspaceArgs(*w))
		}
		if err != nil {
			return err
		}
		say(fmt.Sprintf("rcd is already running (pid %d), and serves %s in %s mode.", status.PID, w.Dir, w.Mode))
	} else {
		say(fmt.Sprintf("rcd is already running (pid %d).", status.PID))
	}
	if l.namesWays() {
		if err := l.changeReach(ctx, &l.runFlags, agreed); err != nil {
			return err
		}
	}
	l.turnOnEditor(ctx)
	if args, asked := l.continuation(); asked {
		said, err := client.Call(ctx, c, protocol.Continue, args)
		say(said.Lines...)
		if err != nil {
			return err
		}
	}
	if !console.Interactive(os.Stdin, os.Stdout) {
		return nil
	}
	c.Close()
	ctx, stop := untilSignal(ctx)
	defer stop()
	return panel.Run(ctx, l.panelOptions(false))
}
