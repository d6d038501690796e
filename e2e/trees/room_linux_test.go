package trees

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

// fillUp adds to a file until its disk is full.
func fillUp(t *testing.T, path string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	harness.Check(t, err)
	defer file.Close()
	if _, err := file.Write(make([]byte, 9<<20)); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
}

func TestRemovingASessionMakesRoomOnAFullDisk(t *testing.T) {
	m := harness.NewOnSmallDisk(t)
	m.Start()
	hog := workbench.Open(m)
	m.Send(hog.ID, harness.Script(harness.Hold("busy")))
	m.Model.AwaitHold("busy")
	stalled := m.NewSession(harness.Fake, harness.Script(
		harness.Say("a"), harness.Hold("full"), harness.Repeat(20, strings.Repeat("b", 1000))))
	m.AwaitText(stalled, protocol.KindText, "a")
	fillUp(t, hog.WorkDir+"/large")
	m.Model.Release("full")
	harness.Contains(t, m.AwaitState(stalled, protocol.Waiting).Activity, "Held up")
	harness.Contains(t, m.Run("ls"), "disk is full")

	m.Run("rm", hog.ID)
	fillUp(t, m.Paths.State+"/filler") // something else takes what the removal left
	harness.Contains(t, m.Refused("trash", "purge", hog.ID), "1 uncommitted file")
	m.Run("trash", "purge", "--yes", hog.ID)
	expect.Equal(t, "text", m.AwaitTurns(stalled, 1).Text(protocol.KindText), "a"+strings.Repeat("b", 20_000))
	m.AwaitState(stalled, protocol.Idle)
	expect.Equal(t, "whether the reserve was used", m.Status().Counters["reserve_pieces_spent"] > 0, true)
}

// The agent's few words still fit the spool's last block, so here it is the journal alone that holds it up.
func TestAppShowsASessionThatTheJournalHoldsUp(t *testing.T) {
	m := harness.NewOnSmallDisk(t)
	m.Start()
	phone, id := browser.OpenSession(m,
		harness.Script(harness.Say("Begun."), harness.Hold("full"), harness.Say("Ended.")))
	phone.See("Begun.")
	m.Model.AwaitHold("full")
	free := m.FillDisk()
	m.Model.Release("full")
	phone.See("Needs you", "Held up")
	phone.Check("held-up")
	free()
	phone.See("Ended.")
	m.AwaitState(id, protocol.Idle)
}

func TestSoakAFullDiskIsClearedAgainAndAgain(t *testing.T) {
	harness.OnlyInSoak(t)
	m := harness.NewOnSmallDisk(t)
	m.Start()
	for round := range 9 {
		w := workbench.Open(m)
		if round%3 == 2 {
			m.Shutdown()
		}
		fillUp(t, w.WorkDir+"/large")
		switch round % 3 {
		case 1:
			m.Run("stop", w.ID) // which cannot be recorded
		case 2:
			m.Start()
		}
		m.Run("rm", w.ID)
		m.Run("trash", "purge", "--yes", w.ID)
	}
	wantNoTrace(m)
}

func TestASessionIsRemovedFromARepositoryOnAFullDisk(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	disk := m.Dir + "/disk"
	harness.Check(t, os.Mkdir(disk, 0o700))
	harness.Check(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=8m"))
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	m.Repo = m.NewRepo("disk/repo")
	m.Start()
	w := workbench.Open(m)
	m.CommitFiles(w.WorkDir, "committed", "c\n")
	m.Shell(w.WorkDir, "echo staged >staged; git add staged; git pack-refs --all")
	before := wholeState(m, w.WorkDir)
	fillUp(t, disk+"/filler")
	m.Run("rm", w.ID)
	harness.Check(t, os.Remove(disk+"/filler"))
	collectGarbage(m)
	m.Run("restore", w.ID)
	wantSame(t, "the restored worktree", wholeState(m, w.WorkDir), before)

	for _, command := range [][]string{{"rm", w.ID}, {"trash", "purge", "--yes", w.ID}} {
		fillUp(t, disk+"/filler")
		m.Run(command...)
	}
	wantNoTrace(m)
}

func TestAReserveThatCannotBeWrittenIsCounted(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	m.Shutdown()
	harness.Check(t, os.RemoveAll(m.Paths.Reserve()))
	m.WriteFile(m.Paths.Reserve(), "in the way")
	m.Start()
	expect.Equal(t, "whether it was counted", m.Status().Counters["reserve_refills_failed"] > 0, true)
}
