package lsp

import (
	"bufio"
	"os/exec"
	"testing"
	"testing/synctest"

	"rcd/e2e/harness/fakelsp"
	"rcd/internal/proctree"
)

// leaveAServer starts a process that bears the marker of these worktrees' daemon, and ignores SIGTERM.
func leaveAServer(t *testing.T, worktrees string) proctree.Process {
	server := exec.Command("sh", "-c", `trap "" TERM; echo ready; read line`)
	server.Env = []string{"RCD_LSP=" + worktrees}
	input, _ := server.StdinPipe()
	output, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = input.Close()
		_ = server.Wait()
	})
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	process, err := proctree.Find(server.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	return process
}

func TestNoServerStartsUntilAnEarlierDaemonsHaveEnded(t *testing.T) {
	worktrees := t.TempDir()
	left := leaveAServer(t, worktrees)
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, worktrees)
		defer r.Close()
		r.server = func(int) *fakelsp.Server {
			expect(t, "the earlier server lives", left.Alive(), false)
			return &fakelsp.Server{}
		}
		r.project(nil).edit("a.x", "BAD")
		<-r.swept
		expect(t, "starts", r.started(), 1)
	})
}
