package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"rcd/internal/agent"
	"rcd/internal/base/plain"
)

// storedJobs is where Claude Code keeps the jobs that were made to outlast it. The others are only in its memory.
const storedJobs = ".claude/scheduled_tasks.json"

func (driver) HasStoredJobs(dir string) bool {
	var stored struct{ Tasks []struct{} }
	// The agent can make it a named pipe, on which an ordinary open would wait for ever.
	file, err := os.OpenFile(filepath.Join(dir, storedJobs), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return false
	}
	const longest = 1 << 20
	return json.NewDecoder(plain.Reader(io.LimitReader(file, longest))).Decode(&stored) == nil && len(stored.Tasks) > 0
}

// takeJobs takes the list of the jobs in Claude Code's memory, which it gives at the end of a turn that went well.
func (a *adapter) takeJobs(list json.RawMessage) agent.Step {
	var jobs []struct{ Schedule, Prompt string }
	if json.Unmarshal(list, &jobs) != nil {
		return agent.Step{}
	}
	a.Jobs = ""
	if len(jobs) > 0 {
		a.Jobs = plain.Short(fmt.Sprintf("Scheduled (%s): %s", jobs[0].Schedule, jobs[0].Prompt), maxSubject)
	}
	if len(jobs) > 1 {
		a.Jobs += fmt.Sprintf(", and %d more", len(jobs)-1)
	}
	return report(a.pending())
}

// noteJob learns of a job from the result of CronCreate or ScheduleWakeup, since a turn that fails or is interrupted
// ends without the list.
func (a *adapter) noteJob(result json.RawMessage) []agent.Event {
	var job struct {
		HumanSchedule string
		ScheduledFor  float64
		Durable       bool
	}
	if json.Unmarshal(result, &job) != nil || job.Durable || job.HumanSchedule == "" && job.ScheduledFor == 0 {
		return nil
	}
	a.Jobs = cmp.Or(a.Jobs, "A job is scheduled")
	return []agent.Event{a.pending()}
}

type tasksLine struct {
	Tasks []struct {
		ID          string `json:"task_id"`
		Type        string `json:"task_type"`
		Description string
		Ambient     bool
	}
}

// takeWatching takes the list of what runs in the background. It leaves out commands, which rcd sees as processes.
func (a *adapter) takeWatching(_ envelope, line tasksLine) agent.Step {
	a.Watching, a.Agents = "", nil
	for _, task := range line.Tasks {
		if !task.Ambient {
			a.noteAgent(task.ID, task.Type)
		}
		if !task.Ambient && task.Type != "local_bash" {
			a.Watching = "In the background: " + plain.Short(task.Description, maxSubject)
		}
	}
	return report(a.pending())
}

func (a *adapter) pending() agent.Pending { return agent.Pending{What: cmp.Or(a.Watching, a.Jobs)} }

type lifecycleLine struct {
	State  string
	Source string `json:"wakeup_source"`
}

// wakeUp says why a turn begins that has no prompt. Every other step in a prompt's life shows in the turn itself.
func wakeUp(_ envelope, line lifecycleLine) agent.Step {
	if line.State != "started" || line.Source == "" {
		return agent.Step{}
	}
	return inform("A job that the agent scheduled is due.")
}
