package session

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/hosted"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/state/config"
)

// A Reader is all that a change may look up. The journal is one.
type Reader interface {
	Item(id string) (*protocol.Item, error)
	Body(id string) (string, error)
	Inputs(session string) ([]journal.Input, error)
	Rules() ([]journal.Rule, error)
}

// A Clock is one moment, by the wall clock and in awake time.
type Clock struct {
	Now   time.Time
	Awake time.Duration
}

// Env is what a change knows of the world outside its record.
type Env struct {
	Clock
	// Boot names this boot of the machine.
	Boot    string
	Config  *config.Config
	Allowed Allowance
	// Unattended is set while no terminal, editor or device could answer a request.
	Unattended bool
	// Stopping is set once the agent has been told to stop, even if the journal could not record that.
	Stopping bool
	// Masker hides the values of keys. KeyFile is the path of the file that holds them.
	Masker
	KeyFile string
	// HasCheck reports whether a session has a check. It is asked as a turn ends.
	HasCheck func(*Record) bool
	// OtherWriter returns the session other than self whose agent has a conversation open, or nil.
	OtherWriter func(self *Record, conversation string) *Record
}

// Effects are what a change asks of the world once it is committed.
type Effects struct {
	// Files are to be stored among the session's attachments.
	Files []File
	// Inputs are for the agent. Unlike those in the batch, they include the secret ones.
	Inputs []journal.Input
	Counts map[string]uint64
	// Editing lists the files that the agent has set out to write.
	Editing []string
	// TurnWentWell shows that the agent works, whatever doctor last found.
	TurnWentWell bool
}

// An Outcome is a sealed change: the next record, the batch that stores it, and what follows from that.
type Outcome struct {
	Record *Record
	Batch  *journal.Batch
	Effects
}

// A Change is a session's next record in the making. Its Record is a copy, which the caller may alter too.
type Change struct {
	*Record
	writes
	old *Record
	// own is the adapter that the record stores. adapter is the same, except during a run at the desk.
	own, adapter agent.Adapter
	// closed holds the approvals that this change has ended, for the audit log.
	closed []*protocol.Approval
}

// Begin starts a change to old, which stays as it is. adapter is a new one, and takes the state that old has stored.
func Begin(old *Record, adapter agent.Adapter, reader Reader, env Env) (*Change, error) {
	encoded := old.encoded
	if encoded == nil {
		var err error
		encoded, err = json.Marshal(old)
		if err != nil {
			return nil, err
		}
	}
	env.Now = env.Now.UTC()
	c := &Change{Record: &Record{}, writes: newWrites(old.ID, reader, env), old: old, own: adapter, adapter: adapter}
	if err := json.Unmarshal(encoded, c.Record); err != nil {
		return nil, err
	}
	if c.AtDesk() != nil {
		c.adapter = hosted.Adapter{Own: adapter}
		c.Unattended = false // the desk can answer
	}
	if c.Adapter == nil {
		return c, nil
	}
	return c, json.Unmarshal(c.Adapter, adapter)
}

// Seal works out what follows from the change, and encodes it. It fails if the change could not read the journal.
func (c *Change) Seal() (Outcome, error) {
	if c.err != nil {
		return Outcome{}, c.err
	}
	if state := c.DeriveState(); state != c.State {
		c.State, c.Since = state, c.Now
		if c.Run != nil {
			c.Run.Since = c.Awake
		}
	}
	if c.Run != nil {
		c.timeAwaiting()
	}
	boundOutgoing(c.Record, &c.writes)
	for _, approval := range c.closed {
		c.batch.Decisions = append(c.batch.Decisions, c.decision(approval))
	}
	c.Conversation = c.adapter.Conversation()

	var err error
	c.Adapter, err = json.Marshal(c.own)
	if err != nil {
		return Outcome{}, err
	}
	c.encoded, err = c.Encode()
	if err != nil {
		return Outcome{}, err
	}
	c.batch.Record = c.encoded
	if entry := c.Entry(); entry != c.old.Entry() || c.old.Provisional {
		c.batch.Entry = &entry
	}
	return Outcome{Record: c.Record, Batch: &c.batch, Effects: c.effects}, nil
}

// step takes what an adapter returned. item is the prompt or approval that its input carries, if any.
func (c *Change) step(step agent.Step, item string) {
	if len(step.Input) > 0 {
		c.Run.LastInput++
		input := journal.Input{N: c.Run.LastInput, Item: item, Data: joinLines(step.Input)}
		c.batch.Inputs = append(c.batch.Inputs, input)
		c.effects.Inputs = append(c.effects.Inputs, input)
	}
	for _, event := range step.Events {
		c.apply(event)
	}
	c.past = time.Time{}
}

func joinLines(lines [][]byte) (data []byte) {
	for _, line := range lines {
		data = append(append(data, line...), '\n')
	}
	return slices.Clip(data)
}

// Quote prepares what an agent or its adapter said for people: no key's value, and the key file by its path.
func (e Env) Quote(said string) string {
	return strings.ReplaceAll(e.Mask(said), agent.KeyFile, e.KeyFile)
}

// A Refusal is an error that the caller counts. Its change is dropped, so the count cannot be among the effects.
type Refusal struct {
	Reason  *protocol.Error
	Counter string
}

func (r Refusal) Error() string { return r.Reason.Error() }

func (r Refusal) Unwrap() error { return r.Reason }
