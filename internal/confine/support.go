package confine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/cell/fence"
	"rcd/internal/proctree"
	"rcd/internal/protocol"
	"rcd/internal/remote/policy"
)

const (
	// oldestMinor is that of the first bubblewrap with overlays, 0.11.
	oldestMinor = 11
	trialLimit  = 15 * time.Second
	// appArmorSwitch is 1 where Ubuntu lets only programs with a profile use a user namespace.
	appArmorSwitch = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
	problemCode    = "confinement"
)

var errUntried = errors.New("the sandbox has not been tried")

// support knows whether this machine can confine a session.
type support struct {
	mu    sync.Mutex
	tried bool
	// path is bubblewrap's, and lack is why it cannot be used.
	path string
	lack *protocol.Error
}

// known returns the last result of check.
func (s *support) known() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.tried:
		return errUntried
	case s.lack != nil:
		return s.lack
	}
	return nil
}

func (s *support) program() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.path
}

func (s *support) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	path, lack := try(ctx)
	s.mu.Lock()
	s.tried, s.path, s.lack = true, path, lack
	s.mu.Unlock()
	return s.known()
}

func lacking(remedy, format string, args ...any) *protocol.Error {
	return protocol.Errorf(protocol.CodeUnavailable, "sessions cannot be confined: "+format, args...).
		Fix("%s", remedy).Offer(protocol.StepAtMachine)
}

func try(ctx context.Context) (path string, _ *protocol.Error) {
	if runtime.GOOS != "linux" {
		return "", lacking("start a sandboxed session, which uses the agent's own sandbox", "that takes Linux")
	}
	path, err := exec.LookPath("bwrap")
	if err != nil {
		return "", lacking("install the package bubblewrap, version 0.11 or later", "bwrap is not on rcd's PATH")
	}
	if err := fence.Check(); err != nil {
		return "", lacking("use Linux 5.14 or later, with landlock in its lsm= boot parameter", "%v", err)
	}
	said, err := output(ctx, path, "--unshare-user", "--unshare-net", "--unshare-pid", "--disable-userns",
		"--ro-bind", "/", "/", "--proc", "/proc", "--overlay-src", "/usr/bin", "--tmp-overlay", "/tmp", "--", "/bin/sh",
		"-c", ":")
	if err == nil {
		return path, nil
	}
	version, _ := output(ctx, path, "--version")
	restricted, _ := os.ReadFile(appArmorSwitch)
	return "", explain(version, said, strings.TrimSpace(string(restricted)) == "1")
}

// explain words a trial that failed. restricted says that Ubuntu's AppArmor rule is in force.
func explain(version, said string, restricted bool) *protocol.Error {
	var major, minor int
	_, unread := fmt.Sscanf(version, "bubblewrap %d.%d", &major, &minor)
	switch {
	case unread == nil && major == 0 && minor < oldestMinor:
		return lacking("install bubblewrap 0.11 or later, from your system's backports or from conda-forge, "+
			"and put it on rcd's PATH", "%s has no overlays", version)
	case restricted:
		return lacking("install rcd from its deb, or give it the AppArmor profile that the manual's page on "+
			"confinement has", "AppArmor keeps bubblewrap from using a user namespace (%s)", said)
	}
	return lacking("allow unprivileged user namespaces: see the sysctls user.max_user_namespaces and "+
		"kernel.unprivileged_userns_clone. A container often forbids them", "bubblewrap failed (%s)", said)
}

func output(ctx context.Context, argv ...string) (string, error) {
	const most = 500
	said := &plain.Tail{Limit: most}
	err := proctree.Run(ctx, proctree.Program{Argv: argv, Dir: "/", Env: []string{}, Stdout: said, Stderr: said})
	return plain.Line(said.String()), err
}

// Confining is for the machine's view. It is nil until the sandbox has been tried.
func (c *Cells) Confining() *protocol.Confining {
	err := c.support.known()
	if errors.Is(err, errUntried) {
		return nil
	}
	limits, _ := policy.Load() // a broken one refuses every session anyway
	state := &protocol.Confining{Required: limits.Confined}
	if lack, ok := errors.AsType[*protocol.Error](err); ok {
		state.Unavailable = &protocol.Problem{
			Code: problemCode, Level: protocol.LevelInfo, Message: lack.Message, Remedy: lack.Remedy,
		}
	}
	return state
}

// Check is for rcd doctor. A machine that cannot confine has a problem only if the policy requires it to.
func (c *Cells) Check(ctx context.Context) []protocol.Problem {
	_ = c.support.check(ctx)
	c.Changed()
	state := c.Confining()
	if state.Unavailable == nil {
		message := "confinement: " + c.support.program() + " can make a sandbox"
		return append(c.checkRead(), protocol.Problem{Code: problemCode, Level: protocol.LevelInfo, Message: message})
	}
	if state.Required {
		state.Unavailable.Level = protocol.LevelError
	}
	return []protocol.Problem{*state.Unavailable}
}

// checkRead only warns of a missing path, since a socket or a disk may be there by the time a sandbox starts.
func (c *Cells) checkRead() (problems []protocol.Problem) {
	for _, path := range c.Config.Read {
		if _, err := os.Stat(path); err != nil {
			problems = append(problems, protocol.Problem{
				Code: problemCode, Level: protocol.LevelWarning,
				Message: fmt.Sprintf("confine.read lists %s, which sandboxes go without: %v", path, errors.Unwrap(err)),
				Remedy:  "make it, or correct config.toml and run: rcd restart",
			})
		}
	}
	return problems
}
