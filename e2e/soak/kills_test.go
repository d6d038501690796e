package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/client"
	"rcd/internal/protocol"
)

func TestSoakKillsLoseAndRepeatNothing(t *testing.T) {
	m := harness.Started(t, "")
	killRepeatedly(m, harness.Fake, 3, harness.Rounds(15, 200), m.FakeInput)
}

func TestSoakKillsUnderClaude(t *testing.T) {
	m := harness.NewWithClaude(t)
	m.Start()
	killRepeatedly(m, harness.Claude, 1, harness.Rounds(5, 200), func() string { return m.Model.Last().Messages })
}

// TestSoakErrandsOutliveKills kills the daemon twice in each round, since a check is given up at its third crash.
func TestSoakErrandsOutliveKills(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m, random := harness.New(t), harness.Random(t)
	prepareErrands(m)
	m.Start()
	all := newErrands(m)
	// The first round has no kill. It shows how long a round takes here, so that kills fall in every part of one.
	began := time.Now()
	all.begin(0)()
	length := time.Since(began)
	rounds := 1
	for end := time.Now().Add(soakLength(t, 5)); time.Now().Before(end) && !t.Failed(); rounds++ {
		m.Run("trash", "purge", "--all", "--yes")
		finish := all.begin(rounds)
		for range 2 {
			<-time.After(time.Duration(random.Int64N(int64(length / 2))))
			m.Kill()
			m.Start()
		}
		finish()
	}
	t.Logf("%d rounds, %d kills", rounds, 2*(rounds-1))
	awaitNoTemporaryFile(m)
}

// A moment is what a kill is aimed at. It lands a random time afterwards.
type moment int

const (
	atStreaming moment = iota
	atOpenApproval
	atVerdict
	atPrompt
	atStartup
	atNoMoment
)

// killRepeatedly keeps sessions busy while it kills the daemon, and then checks
// the outcome of every prompt. heard returns the input that the agents got.
func killRepeatedly(m *harness.Machine, agent string, sessions, kills int, heard func() string) {
	t, random := m.T, harness.Random(m.T)
	w := &workload{
		m: m, random: random, turns: map[string]int{}, verdicts: map[string]protocol.Verdict{},
		items: map[string]protocol.Item{},
	}
	pids := map[string]int{}
	for range sessions {
		id := m.NewSession(agent, "")
		pids[id] = m.AwaitState(id, protocol.Idle).PID
		for range 3 { // so that two are always queued
			w.prompt(id)
		}
	}
	var startup time.Duration
	restart := func() {
		began := time.Now()
		m.Start()
		startup = time.Since(began)
		for id, pid := range pids {
			if now := m.Session(id).PID; now != pid {
				t.Fatalf("session %s has agent %d, want %d", id, now, pid)
			}
		}
	}
	m.Kill()
	for kill := range kills {
		if aim := moment(kill) % atNoMoment; aim == atStartup {
			m.Spawn(m.Command("run", "--yes", "--listen", "127.0.0.1:0"))
			<-time.After(time.Duration(random.Int64N(int64(startup))))
			m.Kill()
		} else {
			restart()
			w.work(aim)
			m.AwaitExit()
		}
	}
	restart()
	w.work(atNoMoment)

	for id := range pids {
		w.check(id, heard())
	}
	t.Logf("%d kills, %d turns, %d commands sent again", kills, w.ended, w.repeats)
	m.Shutdown()
	expect.NoProcess(m)
}

// A workload is a client that outlives many daemons, as a phone does.
type workload struct {
	m      *harness.Machine
	random *rand.Rand

	// unanswered commands are sent again, unchanged, until they get a receipt.
	unanswered []protocol.Command
	seq        uint64
	items      map[string]protocol.Item
	verdicts   map[string]protocol.Verdict
	turns      map[string]int // prompts given to each session

	begun, ended, repeats int
}

func turnLabel(id string, turn int) string { return fmt.Sprintf("(%s-%d)", id, turn) }

// turnSteps returns a turn's script, and the text that it must leave.
func turnSteps(label string) (steps []harness.Step, text string) {
	for piece := range 6 {
		steps = append(steps, harness.Say(fmt.Sprint(label, piece)), harness.Delay(10*time.Millisecond))
		text += fmt.Sprint(label, piece)
	}
	return append(steps, harness.Bash(fmt.Sprintf("echo '%s' >>ran", label)), harness.Say("end")), text + "\nend"
}

func (w *workload) prompt(id string) {
	label := turnLabel(id, w.turns[id])
	steps, _ := turnSteps(label)
	w.turns[id]++
	w.begun++
	w.command(protocol.Send.Name, protocol.SendArgs{
		Session: id, Text: "prompt" + label + " " + harness.Script(steps...),
	})
}

func (w *workload) command(op string, args any) {
	encoded, err := json.Marshal(args)
	harness.Check(w.m.T, err)
	w.unanswered = append(w.unanswered, protocol.Command{ID: fmt.Sprint(w.random.Uint64()), Op: op, Args: encoded})
}

// work goes on until a kill aimed at a moment has landed or, with atNoMoment, until all is done.
func (w *workload) work(aim moment) {
	t, c, pid := w.m.T, w.m.Dial(), w.m.PID()
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	armed := false
	reach := func(now moment) {
		if now == aim && now != atNoMoment && !armed {
			armed = true
			// Delays from 10 µs to 40 ms, each order of magnitude as likely as the next.
			delay := time.Duration(10+w.random.IntN(10)) * time.Microsecond << w.random.IntN(12)
			time.AfterFunc(delay, func() { _ = syscall.Kill(pid, syscall.SIGKILL) })
		}
	}
	_, err := client.Call(ctx, c, protocol.Follow, protocol.FollowArgs{After: w.seq})
	for err == nil && (aim != atNoMoment || w.ended < w.begun) {
		if len(w.unanswered) > 0 && (aim != atOpenApproval || !armed) {
			command := &w.unanswered[0]
			if command.Epoch != "" {
				w.repeats++
			}
			command.Epoch = c.Hello.Epoch
			reach(map[string]moment{protocol.Send.Name: atPrompt, protocol.Decide.Name: atVerdict}[command.Op])
			if err = c.Do(ctx, *command, new(json.RawMessage)); err == nil {
				w.unanswered = w.unanswered[1:]
			}
			continue
		}
		var message protocol.Message
		message, err = c.Next(ctx)
		if message.Item != nil {
			reach(w.see(*message.Item, aim != atNoMoment))
		}
	}
	if err != nil && (!armed || !errors.Is(err, client.ErrDisconnected)) {
		t.Fatalf("with %d of %d turns ended: %v", w.ended, w.begun, err)
	}
}

// see takes an item, reacts as a person would, and says which moment it marks.
func (w *workload) see(item protocol.Item, more bool) moment {
	if item.Seq <= w.seq {
		w.m.T.Fatalf("item %d came after item %d", item.Seq, w.seq)
	}
	w.seq, w.items[item.ID] = item.Seq, item
	switch {
	case item.Streaming:
		return atStreaming
	case item.Approval != nil && item.Approval.State == protocol.ApprovalOpen:
		verdict := []protocol.Verdict{protocol.Allow, protocol.Allow, protocol.Deny}[w.random.IntN(3)]
		w.verdicts[item.ID] = verdict
		w.command(protocol.Decide.Name, protocol.DecideArgs{Approval: item.ID, Verdict: verdict})
		return atOpenApproval
	case item.Kind == protocol.KindTurnEnd:
		w.ended++
		if more {
			w.prompt(item.Session)
		}
	}
	return atNoMoment
}

func (w *workload) check(id, heard string) {
	t, items := w.m.T, w.m.Transcript(id)
	for _, item := range items {
		if !reflect.DeepEqual(item, w.items[item.ID]) || item.DeliveryUnknown {
			t.Errorf("the journal has %+v, and the client %+v", item, w.items[item.ID])
		}
	}
	const itemsPerTurn = 6 // prompt, text, tool, approval, text, end
	if len(items) != w.turns[id]*itemsPerTurn {
		t.Fatalf("%d prompts left %d items:\n%s", w.turns[id], len(items), w.m.Run("log", id))
	}
	var allowed string
	for turn := range w.turns[id] {
		label, items := turnLabel(id, turn), items[turn*itemsPerTurn:][:itemsPerTurn]
		_, text := turnSteps(label)
		expect.Equal(t, "text", items.Text(protocol.KindText), text)
		expect.Outcomes(t, items, protocol.TurnDone)
		expect.Equal(t, "times the agent got prompt "+label, strings.Count(heard, "prompt"+label), 1)
		if w.verdicts[items.Of(protocol.KindApproval)[0].ID] == protocol.Allow {
			allowed += label + "\n"
		}
	}
	ran, _ := os.ReadFile(w.m.Session(id).Dir + "/ran")
	expect.Equal(t, "commands that ran", string(ran), allowed)
}
