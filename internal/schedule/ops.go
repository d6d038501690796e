package schedule

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rcd/internal/base/pattern"
	"rcd/internal/base/plain"
	"rcd/internal/gate"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/state/attachment"
	"rcd/internal/worktree"
)

const (
	maxSchedules = 50
	// maxPrompt is far below a session's, since every run rewrites the file, and a list holds every prompt.
	maxPrompt = 16 << 10
)

// Options is what schedules need of the daemon.
type Options struct {
	File     string
	Sessions Sessions
	// Create starts a session, and stores the call's receipt with it. Vet returns what Create would begin with.
	Create      func(*server.Call, protocol.NewSessionArgs, session.Origin) (protocol.Created, error)
	Vet         func(protocol.NewSessionArgs) (*session.Record, error)
	Attachments *attachment.Store
	Board       *gate.Board
	// Changed is called when Revision has changed.
	Changed func()
	// Off is set for a single-session daemon.
	Off bool
}

// handlers are the ops.
type handlers struct {
	*Book
	daemon daemonSessions
}

// Register reads the schedules, and adds their ops to a server. No run starts before Book.Run.
func Register(s *server.Server, o Options) *Book {
	daemon := daemonSessions{o, s}
	b := &Book{
		file: o.File, sessions: daemon, zone: machineZone, board: o.Board, counters: s.Counters, changed: o.Changed,
		paired: func(device string) bool { return s.DeviceName(device) != "" },
	}
	if o.Off {
		b.unusable = protocol.Errorf(protocol.CodeLimit, "a single-session daemon has no schedules").
			Fix("run rcd in another mode").Offer(protocol.StepAtMachine)
	}
	b.open()
	h := handlers{b, daemon}
	server.Handle(s, protocol.ListSchedules, server.Aside, h.list)
	server.Handle(s, protocol.AddSchedule, server.Aside, h.add)
	server.Handle(s, protocol.RemoveSchedule, server.Aside, h.remove)
	server.Handle(s, protocol.PauseSchedule, server.Aside, b.pause)
	server.Handle(s, protocol.ResumeSchedule, server.Aside, b.resume)
	server.Handle(s, protocol.RunSchedule, server.Aside, b.runNow)
	return b
}

// filesOf is the attachments' folder for the files of a schedule's prompt.
func filesOf(id string) string { return filepath.Join(attachment.Scheduled, id) }

func (h handlers) add(call *server.Call, args protocol.AddScheduleArgs) (none protocol.Schedule, _ error) {
	// The file and the receipt are two writes. A repeat after a crash between them finds the schedule by this id.
	id := fmt.Sprintf("%.4x", sha256.Sum256([]byte(call.ID)))
	entries := h.all()
	if i, err := resolve(entries, id); err == nil {
		return h.describe(entries[i], h.zone()), nil
	}
	e, err := h.draft(args)
	if err != nil {
		return none, err
	}
	e.ID, e.By = id, call.Actor
	files, err := h.daemon.Attachments.Claim(filesOf(id), e.New.Attachments)
	var dropped string
	if err == nil {
		dropped, err = h.insert(e)
	}
	if err != nil {
		h.dropFiles(id)
		return none, err
	}
	h.daemon.Attachments.Release(files)
	if dropped != "" {
		h.dropFiles(dropped)
	}
	return h.describe(e, h.zone()), nil
}

// draft checks a schedule as far as that can be done ahead of its time, since nobody may be there at that time.
func (h handlers) draft(args protocol.AddScheduleArgs) (e entry, err error) {
	e.New = args.New
	now := time.Now().In(h.zone())
	switch {
	case h.unusable != nil:
		err = h.unusable
	case (args.Cron == "") == (args.At == ""):
		err = protocol.Errorf(protocol.CodeInvalid, "a schedule has either a cron expression or a time").
			Fix("give one of the two")
	case args.Cron != "":
		e.Since = now.UTC()
		_, e.Cron, err = parseCron(args.Cron)
	default:
		e.At, err = parseTime(args.At, now)
	}
	if err := cmp.Or(err, checkRepeatable(args)); err != nil {
		return e, err
	}
	r, err := h.daemon.Vet(e.New)
	if err != nil {
		return e, err
	}
	// A later change of the defaults must not move the task, or hand its model and mode to another agent.
	e.New.Dir, e.New.Agent, e.New.Title = r.Workspace, r.Agent, r.Title
	e.New.Confined = r.Confined() && !e.New.Sandboxed // the policy may require it; no request has both
	if r.Mode == protocol.ModeWorktree {
		err = e.fixBase(*r.Tree)
	}
	return e, err
}

// fromCheckout matches the revisions that are counted from the checkout's HEAD, such as HEAD~1 and @{u}.
var fromCheckout = pattern.Lazy(`^(HEAD|@)[~^@{]`)

// fixBase keeps the runs from following the checkout to other branches. planned is what a run would get now.
func (e *entry) fixBase(planned worktree.Tree) error {
	e.Into = planned.BaseBranch
	switch base := e.New.Base; {
	case e.New.Branch != "":
	case fromCheckout().MatchString(base):
		e.New.Base = planned.Base
	case base != "" && base != "HEAD" && base != "@":
	case e.Into == "":
		return protocol.Errorf(protocol.CodeInvalid, "%s is on no branch, so the runs have none to start from",
			e.New.Dir).Fix("give a base").Offer(protocol.StepChooseBase)
	default:
		e.New.Base = e.Into
	}
	return nil
}

// checkRepeatable refuses what makes sense only for a session that a person starts now.
func checkRepeatable(args protocol.AddScheduleArgs) error {
	switch n := args.New; {
	case n.Import != "" || n.TakeOver != "" || n.Editor:
		return protocol.Errorf(protocol.CodeInvalid, "a schedule takes no import and no editor's context").
			Fix("leave that out")
	case n.Issue != "" || n.Trust != "":
		return protocol.Errorf(protocol.CodeInvalid, "a schedule cannot start from an issue or a pull request").
			Fix("name it in the prompt")
	case len(n.Rivals) > 0:
		return protocol.Errorf(protocol.CodeInvalid, "each run of a schedule is one session, with one agent").
			Fix("add a schedule for each agent")
	case n.Branch != "" && args.Cron != "":
		return protocol.Errorf(protocol.CodeInvalid, "only one session can be on a branch, and each run is a new one").
			Fix("make that branch the base")
	case len(n.Prompt) > maxPrompt:
		return protocol.Errorf(protocol.CodeTooLarge, "a schedule's prompt is over %d KiB", maxPrompt>>10).
			Fix("put the text in a file and name the file in the prompt")
	default:
		return session.CheckPrompt(n.Prompt, 0)
	}
}

// insert adds a schedule. At the limit it takes the place of the oldest that is over, whose id it returns.
func (b *Book) insert(e entry) (dropped string, _ error) {
	defer b.nudge()
	over := func(e entry) bool { return e.finished() && e.Trouble == "" && !e.busy(b.sessions.atWork) }
	err := b.change(func(entries []entry) ([]entry, error) {
		if len(entries) < maxSchedules {
			return append(entries, e), nil
		}
		i := slices.IndexFunc(entries, over)
		if i < 0 {
			return nil, protocol.Errorf(protocol.CodeLimit, "there are %d schedules, which is the limit", maxSchedules).
				Fix("remove one")
		}
		dropped = entries[i].ID
		return append(slices.Delete(entries, i, i+1), e), nil
	})
	return dropped, err
}

func (h handlers) dropFiles(id string) {
	_ = os.RemoveAll(h.daemon.Attachments.Dir(filesOf(id))) // most schedules have none
}

func (h handlers) remove(call *server.Call, args protocol.ScheduleArgs) (none protocol.None, _ error) {
	var id string
	err := h.changeFile(func(file *contents) error {
		if i := slices.IndexFunc(file.Removals, func(r removal) bool { return r.Call == call.ID }); i >= 0 {
			id = file.Removals[i].Schedule
			return nil
		}
		i, err := resolve(file.Schedules, args.Schedule)
		if err != nil {
			return err
		}
		id = file.Schedules[i].ID
		file.Schedules = slices.Delete(file.Schedules, i, i+1)
		kept := file.Removals[max(0, len(file.Removals)+1-maxSchedules):]
		file.Removals = append(kept, removal{Call: call.ID, Schedule: id})
		return nil
	})
	if err == nil {
		h.dropFiles(id)
	}
	return none, err
}

func (b *Book) pause(_ *server.Call, args protocol.ScheduleArgs) (none protocol.None, _ error) {
	return none, b.changeOne(args.Schedule, func(e *entry) error {
		e.Paused = true
		e.clearTrouble()
		return nil
	})
}

func (b *Book) resume(call *server.Call, args protocol.ScheduleArgs) (none protocol.None, _ error) {
	defer b.nudge()
	return none, b.changeOne(args.Schedule, func(e *entry) error {
		if e.Paused && e.Cron != "" {
			e.Since = time.Now().UTC()
		}
		e.Paused, e.By = false, call.Actor
		e.clearTrouble()
		return nil
	})
}

func (b *Book) runNow(call *server.Call, args protocol.ScheduleArgs) (none protocol.Created, _ error) {
	defer b.nudge()
	r := run{Call: "schedule/now/" + call.ID, At: time.Now().UTC(), Outcome: protocol.RunWorking}
	var schedule entry
	err := b.changeOne(args.Schedule, func(e *entry) error {
		repeat := e.find(r.Call) != nil
		if !repeat && e.busy(b.sessions.atWork) {
			return stillAtWork(e.last().Session)
		}
		if !repeat {
			e.add(r)
		}
		schedule = e.clone()
		return nil
	})
	if err != nil {
		return none, err
	}
	created, err := b.start(call.Ctx, schedule, r)
	if next := schedule.next(b.zone()); err == nil && schedule.Cron == "" && !next.IsZero() {
		created.Warning = strings.TrimSpace(fmt.Sprintf("%s The schedule is still set for %s. Remove it if this run "+
			"takes that one's place.", created.Warning, next.Format("Mon 2006-01-02 15:04")))
	}
	return created, err
}

func stillAtWork(session string) error {
	refusal := protocol.Errorf(protocol.CodeConflict, "the schedule's last run is still at work")
	if session == "" {
		return refusal.Fix("wait for it")
	}
	return refusal.Fix("wait for it, or end it with: rcd stop %s", session).OfferOn(session, protocol.StepStop)
}

func (h handlers) list(*server.Call, protocol.None) (protocol.ScheduleList, error) {
	zone := h.zone()
	list := protocol.ScheduleList{Schedules: []protocol.Schedule{}}
	list.Zone, list.Offset = time.Now().In(zone).Zone()
	for _, e := range h.all() {
		list.Schedules = append(list.Schedules, h.describe(e, zone))
	}
	return list, h.unusable
}

func (h handlers) describe(e entry, zone *time.Location) protocol.Schedule {
	h.pauseIfRevoked(&e) // as the next pass will
	s := protocol.Schedule{
		ID: e.ID, Title: e.New.Title, Cron: e.Cron, New: e.New, By: e.By, Paused: e.Paused, Next: e.next(zone),
		Runs: []protocol.ScheduledRun{},
	}
	if !e.At.IsZero() {
		s.At = e.At.In(zone)
	}
	for _, r := range e.Runs {
		shown := h.describeRun(r)
		shown.At, shown.Text = r.At.In(zone), plain.Short(shown.Text, session.MaxSummary)
		s.Runs = append(s.Runs, shown)
	}
	return s
}

func (h handlers) describeRun(r run) protocol.ScheduledRun {
	shown := protocol.ScheduledRun{Outcome: r.Outcome, Text: r.Refusal}
	switch {
	case r.Times > 1:
		shown.Text = fmt.Sprintf("The last run was still at work, %d times in a row.", r.Times)
	case r.Times == 1:
		shown.Text = "The last run was still at work."
	case r.Session != "":
		if r.Outcome == protocol.RunWorking {
			shown.Outcome = h.sessions.outcome(r.Session)
		}
		if view := h.daemon.view(r.Session); view != nil {
			shown.Session = view.ID
			_, shown.Text = ending(view)
		}
	}
	return shown
}
