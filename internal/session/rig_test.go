package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"rcd/internal/agent"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/sessionhandle/holder"
	"rcd/internal/state/config"
	"rcd/internal/state/keyfile"
	"rcd/internal/worktree"
)

const approvalTimeout = 10 * time.Minute

var (
	phone   = protocol.Actor{Device: "d1", Name: "phone"}
	asking  = agent.Mode{ID: "default", Guarded: true}
	bypass  = agent.Mode{ID: "bypass"}
	command = protocol.Detail{Kind: protocol.DetailCommand, Body: protocol.Body{Text: "make"}}
)

// A rig is one session with a journal in memory, a clock that it moves by hand, and a puppet for an agent.
type rig struct {
	t      *testing.T
	record *Record
	env    Env
	// The journal. Items are kept as JSON, so that a change cannot alter one that is committed.
	items     map[string][]byte
	shown     map[string]*protocol.Item
	order     []string
	bodies    map[string]string
	inputs    []journal.Input
	rules     []journal.Rule
	decisions []protocol.Decision
	broken    error
	// heard holds the lines that the agent has been given, and counts and files the other effects.
	heard  []string
	counts map[string]uint64
	files  []File
	// script holds what the puppet reports. A line of its output is an index into it.
	script [][]agent.Event
}

func newRig(t *testing.T) *rig {
	settings := &config.Config{Titles: true, HistoryDays: 3}
	settings.ApprovalTimeout.Duration, settings.IdleTimeout.Duration = approvalTimeout, time.Hour
	return &rig{
		t: t, items: map[string][]byte{}, shown: map[string]*protocol.Item{},
		bodies: map[string]string{}, counts: map[string]uint64{},
		record: &Record{ID: "s1", Slug: "work", Agent: "claude", Protocol: "claude", Dir: "/w", Tree: &worktree.Tree{}},
		env: Env{
			OtherWriter: func(*Record, string) *Record { return nil },
			Clock:       Clock{Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Awake: time.Minute}, Boot: "boot",
			Config: settings, Masker: masker(t), KeyFile: "/keys.env",
		},
	}
}

// readyRig has an agent that waits for a prompt.
func readyRig(t *testing.T) *rig {
	r := newRig(t)
	r.start()
	return r
}

// workingRig has an agent in the middle of a turn.
func workingRig(t *testing.T) *rig {
	r := readyRig(t)
	r.prompt("first")
	return r
}

func (r *rig) Item(id string) (item *protocol.Item, _ error) {
	if r.items[id] == nil || r.broken != nil {
		return nil, errors.Join(r.broken, journal.ErrNotFound)
	}
	err := json.Unmarshal(r.items[id], &item)
	return item, err
}

func (r *rig) Body(id string) (string, error) {
	if text, known := r.bodies[id]; known && r.broken == nil {
		return text, nil
	}
	return "", errors.Join(r.broken, journal.ErrNotFound)
}

func (r *rig) Inputs(string) ([]journal.Input, error) { return r.inputs, r.broken }

func (r *rig) Rules() ([]journal.Rule, error) { return r.rules, r.broken }

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) seal(apply func(*Change) error) (Outcome, error) {
	c, err := Begin(r.record, &puppet{rig: r}, r, r.env)
	r.check(err)
	if err := apply(c); err != nil {
		return Outcome{}, err
	}
	return c.Seal()
}

func (r *rig) try(apply func(*Change) error) error {
	next, err := r.seal(apply)
	if err == nil {
		r.commit(next)
	}
	return err
}

func (r *rig) do(apply func(*Change)) {
	r.t.Helper()
	r.check(r.try(func(c *Change) error {
		apply(c)
		return nil
	}))
}

func (r *rig) commit(next Outcome) {
	batch := next.Batch
	if batch.EraseItems {
		r.order, r.bodies = nil, map[string]string{batch.KeepBody: r.bodies[batch.KeepBody]}
	}
	for _, item := range batch.Items {
		if !slices.Contains(r.order, item.ID) {
			r.order = append(r.order, item.ID)
		}
		r.items[item.ID] = []byte(agent.JSON(item, ""))
		r.shown[item.ID] = item
	}
	for id, text := range batch.Bodies {
		r.bodies[id] = text
	}
	for _, id := range batch.DropBodies {
		delete(r.bodies, id)
	}
	r.inputs = append(r.inputs, batch.Inputs...)
	r.inputs = slices.DeleteFunc(r.inputs, func(input journal.Input) bool { return input.N <= batch.Settled })
	r.rules = append(r.rules, batch.Rules...)
	r.decisions = append(r.decisions, batch.Decisions...)
	r.record = next.Record

	for _, input := range next.Inputs {
		r.heard = append(r.heard, strings.TrimSuffix(string(input.Data), "\n"))
	}
	for name, n := range next.Counts {
		r.counts[name] += n
	}
	r.files = append(r.files, next.Files...)
}

// line returns a line of output from which the puppet reports events.
func (r *rig) line(events ...agent.Event) []byte {
	r.script = append(r.script, events)
	return []byte(strconv.Itoa(len(r.script) - 1))
}

func (r *rig) report(events ...agent.Event) {
	r.t.Helper()
	r.do(func(c *Change) { c.Read(r.line(events...)) })
}

func (r *rig) start() {
	r.do(func(c *Change) { c.BeginRun(Start{}) })
	modes := []protocol.Choice{{ID: asking.ID, Guarded: true}, {ID: "plan", Guarded: true}, {ID: bypass.ID}}
	r.report(asking, agent.Offer{Modes: modes}, agent.Ready{})
}

func (r *rig) enqueue(text string) (id string) {
	r.do(func(c *Change) { id = c.Enqueue(text, nil, phone) })
	return id
}

func (r *rig) prompt(text string) {
	r.enqueue(text)
	r.do(func(c *Change) { c.BeginTurn(nil) })
}

func request(id string) agent.Request {
	return agent.Request{
		ID: id, Call: "call-" + id, Tool: "Bash", Input: json.RawMessage(`{"command":"make"}`), Detail: command,
		Rule:     &protocol.Rule{Text: "make", Scope: "this project"},
		Verdicts: []protocol.Verdict{protocol.Allow, protocol.AllowAlways, protocol.AllowEdited, protocol.Deny},
	}
}

// ask has the agent make a request, and returns its approval as the transcript has it.
func (r *rig) ask(e agent.Request) *protocol.Approval {
	r.report(e)
	return r.last(protocol.KindApproval).Approval
}

func (r *rig) decide(id string, verdict protocol.Verdict) error {
	return r.try(func(c *Change) error { return c.Decide(protocol.DecideArgs{Approval: id, Verdict: verdict}, phone) })
}

// end ends the run. The agent has had all its input.
func (r *rig) end(exit holder.Exit, stderr ...string) {
	r.do(func(c *Change) { c.EndRun(holder.Status{Exit: &exit, Delivered: c.Run.LastInput, Stderr: &stderr}) })
}

func (r *rig) pass(d time.Duration) {
	r.env.Now = r.env.Now.Add(d)
	r.env.Awake += d
}

func (r *rig) view() *protocol.Session { return r.record.View(r.env.Clock) }

func (r *rig) transcript() (items []*protocol.Item) {
	for _, id := range r.order {
		items = append(items, r.shown[id])
	}
	return items
}

func (r *rig) last(kind protocol.ItemKind) *protocol.Item {
	r.t.Helper()
	for _, item := range slices.Backward(r.transcript()) {
		if item.Kind == kind {
			return item
		}
	}
	r.t.Fatalf("the transcript has no %s", kind)
	return nil
}

func (r *rig) lastHeard() string { return r.heard[len(r.heard)-1] }

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %.300v, want %.300v", what, got, want)
	}
}

func expectIn(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%.300q lacks %q", text, part)
	}
}

func expectCode(t *testing.T, err error, want protocol.Code) {
	t.Helper()
	if refusal, _ := errors.AsType[*protocol.Error](err); refusal == nil || refusal.Code != want {
		t.Errorf("got %v, want a refusal with the code %s", err, want)
	}
}

// A puppet is an adapter that reports what its rig's script says, and words each input as one plain line.
type puppet struct {
	rig     *rig
	Waiting bool
}

func say(format string, args ...any) agent.Step {
	return agent.Step{Input: [][]byte{fmt.Appendf(nil, format, args...)}}
}

func (p *puppet) Start(agent.Launch) ([]string, agent.Step) { return nil, agent.Step{} }
func (p *puppet) Prompt(text string) agent.Step             { return say("prompt %s", text) }
func (p *puppet) Interrupt() agent.Step                     { return say("interrupt") }
func (p *puppet) Conversation() string                      { return "talk" }
func (p *puppet) SetModel(id string) agent.Step             { return say("model %s", id) }
func (p *puppet) SetMode(id string) agent.Step              { return say("mode %s", id) }
func (p *puppet) Brief(id, text string) agent.Step          { return say("brief %s %s", id, text) }
func (p *puppet) AskTitle(string) agent.Step                { return say("title") }
func (p *puppet) RereadRules() agent.Step                   { return say("reread") }
func (p *puppet) StopDelegates() agent.Step                 { return say("stop delegates") }
func (p *puppet) Awaiting() bool                            { return p.Waiting }

func (p *puppet) GiveUp() agent.Step {
	p.Waiting = false
	return agent.Step{}
}

func (p *puppet) PromptWithImages(text string, images []agent.Image) agent.Step {
	return say("prompt %s with %d images", text, len(images))
}

func (p *puppet) Answer(a agent.Answer) agent.Step {
	return say("answer %s %s %s", a.Request, a.Verdict, a.Reason)
}

func (p *puppet) Credentials(changed map[string]string) [][]byte {
	if changed["LIVE"] == "" {
		return nil
	}
	return say("keys %s", changed["LIVE"]).Input
}

func (p *puppet) Describe(_ string, input json.RawMessage) (protocol.Detail, error) {
	var text string
	err := json.Unmarshal(input, &text)
	return protocol.Detail{Kind: protocol.DetailCommand, Body: protocol.Body{Text: text}}, err
}

func (p *puppet) Read(line []byte) (agent.Step, error) {
	if string(line) == "wait" {
		p.Waiting = true
		return agent.Step{}, nil
	}
	i, err := strconv.Atoi(string(line))
	if err != nil {
		return agent.Step{}, err
	}
	return agent.Report(p.rig.script[i]...), nil
}

func masker(t testing.TB) Masker {
	ring := keyfile.Ring{Path: filepath.Join(t.TempDir(), "keys.env"), Withheld: func(string) bool { return false }}
	err := os.WriteFile(ring.Path, []byte("DB=hunter2hunter2\n"), 0o600)
	if err := cmp.Or(err, ring.Reload()); err != nil {
		t.Fatal(err)
	}
	return ring.Masker()
}
