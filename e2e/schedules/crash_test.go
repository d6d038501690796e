package schedules

import (
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/aging"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
	"rcd/internal/session"
)

func TestARemovalThatLostItsReceiptGivesItsFirstAnswer(t *testing.T) {
	m := harness.Started(t, "")
	args := protocol.ScheduleArgs{Schedule: add(m, "--cron", notSoon(), "a task")}
	add(m, "--cron", notSoon(), "another task")
	c := m.Dial()
	remove, err := c.Command(protocol.RemoveSchedule.Name, args)
	harness.Check(t, err)
	harness.Check(t, c.Do(t.Context(), remove, &protocol.None{}))
	aging.LoseReceipt(m, remove.ID)
	harness.Check(t, m.Dial().Do(t.Context(), remove, &protocol.None{}))
	expect.Equal(t, "schedules", len(schedules(m)), 1)
	harness.Contains(t, m.Refused("schedule", "rm", args.Schedule), "there is no schedule")
}

func TestARunWhoseTidyingACrashCutIsTidiedStill(t *testing.T) {
	m := harness.Started(t, "")
	id := add(m, "--cron", notSoon(), harness.Script(harness.Say("All is well.")))
	run := func(n int) string {
		started := m.Run("schedule", "run", id)
		awaitRun(m, n, protocol.RunUnchanged)
		return started
	}
	oldest := run(1)
	for n := 2; n <= 5; n++ {
		run(n)
	}
	m.Kill()
	aging.EditJournal(m, `UPDATE sessions SET record = CAST(json_set(CAST(record AS TEXT), '$.job', ?) AS BLOB)
		WHERE id = ?`, string(session.JobRemove), oldest)
	aging.Refile(m)
	m.Start()
	harness.Contains(t, m.Transcript(oldest).Text(protocol.KindNotice), "in the middle of the removal")
	run(6)
	m.AwaitCount("schedule_runs_tidied", 1)
	expect.Without(t, m.Run("ls", "--json"), oldest)
}
