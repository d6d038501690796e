package proctree

import (
	"context"
	"os/exec"
	"time"
)

// commandGrace is what a cancelled command gets before SIGKILL, and then what its pipes get to close.
const commandGrace = time.Second

// Command is exec.CommandContext for a program that may be a wrapper script: the end of ctx ends its descendants too.
func Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = commandGrace
	cmd.Cancel = func() error {
		root, _ := Find(cmd.Process.Pid)
		End([]Process{root}, "", commandGrace, nil)
		return nil
	}
	return cmd
}
