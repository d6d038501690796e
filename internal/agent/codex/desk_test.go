package codex

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/protocol"
)

// A deskRig plays the terminal program, the app-server and the host around a channel.
type deskRig struct {
	agent.Desk
	t        *testing.T
	c        *channel
	l        *link
	reported []agent.Event
}

func (r *deskRig) Report(events ...agent.Event) { r.reported = append(r.reported, events...) }

// atDesk returns a rig whose terminal program has begun the thread main.
func atDesk(t *testing.T, permissions object) *deskRig {
	r := &deskRig{t: t, l: &link{unsent: make(chan []byte, maxUnsent)}}
	r.c = &channel{desk: r, ctx: t.Context(), permissions: permissions}
	r.openThread("thread/start", `{}`, "main")
	r.taken()
	return r
}

func (r *deskRig) terminal(format string, args ...any) {
	r.c.fromTerminal(r.l, fmt.Appendf(nil, format, args...))
}

// server returns what the terminal program gets.
func (r *deskRig) server(format string, args ...any) string {
	return string(r.c.fromServer(r.l, fmt.Appendf(nil, format, args...)))
}

func (r *deskRig) openThread(method, params, id string) string {
	r.terminal(`{"id":1,"method":%q,"params":%s}`, method, params)
	return r.server(`{"id":1,"result":{"thread":{"id":%q},"sandbox":{"type":"workspaceWrite"}}}`, id)
}

func (r *deskRig) turn(stage, thread string) {
	r.server(`{"method":"turn/%s","params":{"threadId":%q,"turn":{"id":"t","status":"completed"}}}`, stage, thread)
}

// taken returns what was reported, and sent to the app-server, since the last call.
func (r *deskRig) taken() (step agent.Step) {
	step.Events, r.reported = r.reported, nil
	for len(r.l.unsent) > 0 {
		step.Input = append(step.Input, <-r.l.unsent)
	}
	return step
}

func TestOfRandomVerdictsOnlyTheFirstCountsAndIsRecorded(t *testing.T) {
	decisions := map[protocol.Verdict]string{protocol.Allow: "accept", protocol.Deny: "decline"}
	random := rand.New(rand.NewPCG(1, 2))
	r := atDesk(t, nil)
	r.turn("started", "main")
	for id := range 3 * 256 {
		r.server(`{"id":%d,"method":%q,"params":{"threadId":"main","command":"make"}}`, id, askCommand)
		card := only[agent.Request](t, r.taken())
		var want agent.Step
		for i, side := range random.Perm(3) {
			verdict := []protocol.Verdict{protocol.Allow, protocol.Deny}[random.IntN(2)]
			outcome := agent.Step{Input: [][]byte{[]byte(decisions[verdict])}}
			switch side {
			case 0:
				r.terminal(`{"id":%d,"result":{"decision":%q}}`, id, decisions[verdict])
				outcome.Events = []agent.Event{agent.Settled{ID: card.ID, Verdict: verdict, First: true}}
			case 1:
				r.c.Answer(agent.Answer{Request: card.ID, Memo: card.Memo, Verdict: verdict})
			default:
				r.server(`{"method":"serverRequest/resolved","params":{"threadId":"main","requestId":%d}}`, id)
				outcome = agent.Report(agent.Withdrawn{ID: card.ID})
			}
			if i == 0 {
				want = outcome
			}
		}
		got := r.taken()
		if !slices.Equal(got.Events, want.Events) || len(got.Input) != len(want.Input) {
			t.Fatalf("got %+v and %s, want %+v and %s", got.Events, sent(got), want.Events, sent(want))
		}
		contains(t, sent(got), sent(want))
	}
}

func TestAPromptFromThePhoneYieldsToTheDesksAndShowsOnce(t *testing.T) {
	const message = `{"method":"item/completed","params":{"threadId":"main",` +
		`"item":{"type":"userMessage","clientId":%s,"content":[{"text":"typed"}]}}}`
	r := atDesk(t, nil)
	r.terminal(`{"id":2,"method":"turn/start","params":{"threadId":"main"}}`)
	r.c.Prompt("late")
	only[agent.PromptReturned](t, r.taken())
	r.turn("started", "main")
	r.server(message, `"theirs"`)
	r.turn("completed", "main")
	step := r.taken()
	if only[agent.Prompted](t, step).Text != "typed" || only[agent.Conversing](t, step).ID != "main" {
		t.Errorf("events = %+v", step.Events)
	}

	r.c.Interrupt() // between turns, so it must not end the next
	r.c.Prompt("mine")
	step = r.taken()
	only[agent.PromptTaken](t, step)
	call, _ := rpc.Parse(step.Input[0])
	if passed := r.server(`{"id":%s,"result":{}}`, call.ID); passed != "" || paramsOf(call)["approvalPolicy"] != nil {
		t.Errorf("the terminal program got %q after %s", passed, sent(step))
	}
	r.turn("started", "main")
	r.server(message, paramsOf(call)["clientUserMessageId"])
	if step = r.taken(); eventsOf[agent.Prompted](step) != nil || step.Input != nil {
		t.Errorf("got %+v and %s", step.Events, sent(step))
	}
}

func TestThreadsOfTheProgramsOwnAreNotShown(t *testing.T) {
	r := atDesk(t, nil)
	r.openThread("thread/start", `{"ephemeral":true}`, "title")
	r.terminal(`{"id":2,"method":"turn/start","params":{"threadId":"title","turnTrigger":"user"}}`)
	r.turn("started", "title")
	r.server(`{"method":"item/completed","params":{"threadId":"title","item":{"type":"agentMessage","text":"T"}}}`)
	r.server(`{"id":0,"method":"item/tool/call","params":{"threadId":"main"}}`)
	if step := r.taken(); step.Events != nil || len(step.Input) != 2 {
		t.Errorf("got %+v and %s", step.Events, sent(step))
	}
}

func TestAResumedThreadsPastComesOnceAndBeforeTheDeskGoesOn(t *testing.T) {
	r := atDesk(t, object{"sandbox": "read-only"})
	r.turn("started", "main")
	if passed := r.openThread("thread/resume", `{"threadId":"old","permissions":":workspace"}`, "old"); passed != "" {
		t.Errorf("the terminal program got %s before the past", passed)
	}
	step := r.taken()
	contains(t, sent(step), `"params":{"sandbox":"read-only","threadId":"old"}`, "thread/turns/list")
	if outcome := only[agent.TurnEnd](t, step).Outcome; outcome != protocol.TurnCut {
		t.Errorf("the turn that was left ended as %s", outcome)
	}
	contains(t, r.server(`{"id":"rcd:old:history","result":{"data":[{"items":[{"type":"userMessage"}]}]}}`), `"id":1`)
	only[agent.Prompted](t, r.taken())

	contains(t, r.openThread("thread/resume", `{"threadId":"main"}`, "main"), `"id":1`)
	only[agent.TurnBegan](t, r.taken())
}

func TestVerdictsAreReadFromEveryKindOfReply(t *testing.T) {
	for reply, want := range map[string]protocol.Verdict{
		`"result":{"decision":{"acceptWithExecpolicyAmendment":{}}}`:                    protocol.Allow,
		`"result":{"decision":{"applyNetworkPolicyAmendment":{"a":{"action":"deny"}}}}`: protocol.Deny,
		`"result":{"decision":"cancel"}`:                                                protocol.Deny,
		`"result":{"decision":"unheard of"}`:                                            "",
		`"result":{"action":"accept"}`:                                                  protocol.Allow,
		`"result":{"permissions":{"network":null}}`:                                     protocol.Deny,
		`"result":{"answers":{"q":{}}}`:                                                 protocol.Allow,
		`"error":{"code":1}`:                                                            protocol.Deny,
	} {
		m, _ := rpc.Parse([]byte(`{"id":0,` + reply + `}`))
		if got := verdictIn(m); got != want {
			t.Errorf("%s gives %q, want %q", reply, got, want)
		}
	}
}

func TestArgumentsGoWhereTheyTakeEffect(t *testing.T) {
	for args, want := range map[string]string{
		"":                               "[--cd /w] [] map[]",
		"-mo3 -c a=1 --enable=f hello":   "[--cd /w -mo3 -c a=1 --enable=f hello] [-c a=1 --enable=f] map[]",
		"-m exec -- -s login":            "[--cd /w -m exec -- -s login] [] map[]",
		"resume --last -s=read-only":     "[--cd /w resume --last] [] map[sandbox:read-only]",
		"--no-daemon -a never fork exec": "[--cd /w fork exec] [] map[approvalPolicy:never]",
		"-C sub --add-dir ../b":          "[-C sub] [] map[runtimeWorkspaceRoots:[/w/sub /w/b]]",
		"-c a=1 exec x":                  "`codex exec` has no conversation",
		"-p mine":                        "with -p,",
		"--yolo -a never":                "with --ask-for-approval,",
		"-s wrong":                       "with --sandbox,",
		"resume -c sandbox_mode=x":       "with --config sandbox_mode on an old",
	} {
		line, err := shareArgs(strings.Fields(args), "/w")
		got := fmt.Sprint(line.terminal, line.server, line.permissions)
		if err != nil {
			got = err.Error()
		}
		contains(t, got, want)
	}
}
