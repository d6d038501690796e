package protocol

import "time"

// The ops on schedules. Wherever one takes a schedule, that is its id or a unique prefix of it.
var (
	ListSchedules = define[None, ScheduleList]("schedule.list", Read)
	AddSchedule   = define[AddScheduleArgs, Schedule]("schedule.add", Write)
	// RemoveSchedule leaves the sessions of its runs as they are.
	RemoveSchedule = define[ScheduleArgs, None]("schedule.remove", Write)
	PauseSchedule  = define[ScheduleArgs, None]("schedule.pause", Write)
	// ResumeSchedule makes up no run of a cron expression that fell in the pause.
	ResumeSchedule = define[ScheduleArgs, None]("schedule.resume", Write)
	// RunSchedule starts a run now, even of a paused schedule. The times of the others stay.
	RunSchedule = define[ScheduleArgs, Created]("schedule.run", Write)
)

// ScheduleActor is who the transcript names for the prompt of a schedule's run.
var ScheduleActor = Actor{Name: "a schedule"}

// AddScheduleArgs describes a schedule. It has either Cron or At.
type AddScheduleArgs struct {
	// Cron has the five fields of a crontab line, or a name such as @daily. It is read in the machine's time zone.
	Cron string `json:"cron,omitempty"`
	// At is RFC 3339, or on the machine's clock "2006-01-02 15:04", or the next "15:04".
	At string `json:"at,omitempty"`
	// New is what each run is started with. It needs a prompt, and takes no import, issue, editor or rivals.
	// With no Base, the branch that the workspace is on now becomes the base.
	New NewSessionArgs `json:"new"`
}

// ScheduleArgs names a schedule.
type ScheduleArgs struct {
	Schedule string `json:"schedule"`
}

// ScheduleList holds the schedules, oldest first.
type ScheduleList struct {
	Schedules []Schedule `json:"schedules"`
	// Zone is the short name of the machine's time zone now, and Offset its seconds east of UTC.
	Zone   string `json:"zone"`
	Offset int    `json:"offset"`
}

// A Schedule starts a new session at set times.
type Schedule struct {
	ID    string         `json:"id"`
	Title string         `json:"title"`
	Cron  string         `json:"cron,omitempty"`
	At    time.Time      `json:"at,omitzero"`
	New   NewSessionArgs `json:"new"`
	// By is who added it, or last resumed it.
	By     Actor `json:"by"`
	Paused bool  `json:"paused,omitempty"`
	// Next has the offset of the machine's zone. It is absent while paused, and once the time of At has come.
	Next time.Time `json:"next,omitzero"`
	// Runs holds the latest, oldest first.
	Runs []ScheduledRun `json:"runs"`
}

// RunOutcome is what came of a schedule's run.
type RunOutcome string

// The outcomes of a run.
const (
	RunWorking   RunOutcome = "working"
	RunUnchanged RunOutcome = "unchanged"
	RunChanged   RunOutcome = "changed"
	// RunFailed includes a failed check, a parked turn and a usage limit.
	RunFailed RunOutcome = "failed"
	// RunStopped was interrupted, stopped or removed before it had finished.
	RunStopped RunOutcome = "stopped"
	// RunSkipped has no session, since the run before it was still at work.
	RunSkipped RunOutcome = "skipped"
	// RunRefused has no session, since none could be started.
	RunRefused RunOutcome = "refused"
)

// A ScheduledRun is one entry in a schedule's history.
type ScheduledRun struct {
	At      time.Time  `json:"at"`
	Outcome RunOutcome `json:"outcome"`
	// Session is absent if there was none, or it has been removed since.
	Session string `json:"session,omitempty"`
	// Text is the start of the session's last answer, or why the run failed, was skipped or was refused.
	Text string `json:"text,omitempty"`
}
