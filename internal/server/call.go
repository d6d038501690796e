package server

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"rcd/internal/journal"
	"rcd/internal/protocol"
)

// maxRefusal bounds a refusal's message and its remedy, which may quote a command, and are stored with its receipt.
const maxRefusal = 64 << 10

// ErrClosing refuses work that a daemon which is ending cannot see through.
var ErrClosing = protocol.Errorf(protocol.CodeUnavailable, "the daemon is stopping or restarting").
	Fix("try again in a moment")

var errStale = protocol.Errorf(protocol.CodeStale,
	"the command is from another journal, or too old to tell whether it has run; it was not run now").
	Fix("look at the session, and send it again if it is missing")

// A Call is one command in progress.
type Call struct {
	// Ctx outlives a connection, so that a lost link does not cut an effect short.
	Ctx context.Context
	// Actor is who the transcript and the audit log name as the cause.
	Actor protocol.Actor
	// ID makes a command that changes something happen once. Its handler stores the result under it, in the same
	// commit as the effect, with session.Change.Answer. If it does not, the server stores the result afterwards.
	ID string

	conn *Conn
	// epoch and seq are the last that the sender saw of the journal.
	epoch string
	seq   uint64
	after func()
}

// Conn returns the connection that the command came over. Only ops that are about their connection need it.
func (c *Call) Conn() (*Conn, error) {
	if c.conn == nil {
		return nil, protocol.Errorf(protocol.CodeInvalid, "only a connected client can do this")
	}
	return c.conn, nil
}

// After has then run once the receipt has been sent.
func (c *Call) After(then func()) { c.after = then }

// Do runs an op for the daemon itself, with no connection and with a person's rights. If the op changes something,
// a second call with the same ID has no effect and returns the first one's result, even after a crash. So derive the
// ID from the cause of the call.
func Do[Args, Result any](s *Server, call Call, op protocol.Op[Args, Result], args Args) (result Result, _ error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return result, err
	}
	return do[Result](s, call, s.ops[op.Name], encoded)
}

// Once is Do for work that changes something and is no op.
func Once[Result any](s *Server, call Call, work func(*Call) (Result, error)) (Result, error) {
	run := func(call *Call, _ json.RawMessage) (any, error) { return work(call) }
	return do[Result](s, call, handler{access: protocol.Write, run: run}, nil)
}

func do[Result any](s *Server, call Call, h handler, args json.RawMessage) (result Result, _ error) {
	leave, ok := s.Life.EnterCommand()
	if !ok {
		return result, ErrClosing
	}
	defer leave()
	call.epoch = s.Store.Epoch
	call.seq, _ = s.Store.Head()
	receipt := s.execute(&call, h, args)
	if call.after != nil {
		call.after()
	}
	if receipt.Error != nil {
		return result, receipt.Error
	}
	err := json.Unmarshal(receipt.Result, &result)
	return result, err
}

func (s *Server) receipt(id string, result any, err error) protocol.Receipt {
	receipt := protocol.Receipt{ID: id}
	receipt.Seq, _ = s.Store.Head()
	if err == nil {
		receipt.Result, err = json.Marshal(result)
	}
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		receipt.Error = refusal
	} else if err != nil {
		receipt.Error = protocol.Errorf(protocol.CodeFailed, "%v", err)
	}
	if receipt.Error != nil {
		short := *receipt.Error
		short.Message, short.Remedy = withoutMiddle(short.Message), withoutMiddle(short.Remedy)
		receipt.Error = &short
	}
	return receipt
}

// withoutMiddle cuts a text to about maxRefusal. It keeps both ends, since the cause may follow what is quoted.
func withoutMiddle(text string) string {
	if len(text) <= maxRefusal {
		return text
	}
	const half = maxRefusal / 2
	return strings.ToValidUTF8(text[:half]+"…"+text[len(text)-half:], "")
}

func (s *Server) execute(call *Call, h handler, args json.RawMessage) protocol.Receipt {
	if h.access == protocol.Write {
		return s.executeOnce(call, h, args)
	}
	result, err := h.run(call, args)
	return s.receipt(call.ID, result, err)
}

// executeOnce runs a command unless it has run before, or might have.
func (s *Server) executeOnce(call *Call, h handler, args json.RawMessage) protocol.Receipt {
	done := s.exclude(call.ID)
	defer done()
	switch stored, err := s.Store.Receipt(call.ID); {
	case err == nil:
		s.Counters.Inc(countCommandsRepeated)
		return stored
	case !errors.Is(err, journal.ErrNotFound):
		return s.receipt(call.ID, nil, s.Store.Refusal(err))
	case call.epoch != s.Store.Epoch || !s.Store.Remembers(call.seq):
		return s.receipt(call.ID, nil, errStale)
	}

	file := s.Sessions.Filer(args)
	result, err := h.run(call, args)
	receipt := s.receipt(call.ID, result, err)
	switch stored, err := s.Store.Receipt(call.ID); {
	case err == nil && receipt.Error == nil:
		return stored
	case !errors.Is(err, journal.ErrNotFound) || isPassing(receipt.Error):
		return receipt
	}
	// A refusal is stored too, so that a repeat cannot succeed behind the sender's back.
	kept := receipt
	batch := &journal.Batch{Receipt: &kept}
	batch.Session = file(&kept)
	if err := s.Store.Commit(batch); err == nil {
		receipt.Seq = kept.Seq
	}
	return receipt
}

// isPassing reports whether a refusal came of the daemon's own state, so that the command is worth repeating.
func isPassing(refusal *protocol.Error) bool {
	return refusal != nil && (refusal.Code == protocol.CodeStorage || refusal.Code == protocol.CodeUnavailable)
}

// exclude waits until no other command with this id is in progress, and keeps others waiting until done.
func (s *Server) exclude(id string) (done func()) {
	mine := make(chan struct{})
	for {
		s.mu.Lock()
		other, busy := s.running[id]
		if !busy {
			s.running[id] = mine
		}
		s.mu.Unlock()
		if !busy {
			break
		}
		<-other
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, id)
		close(mine)
	}
}
