package claude

import (
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

const (
	// maxRequests bounds those that wait for their calls' results. The oldest is then left to the desk.
	maxRequests = 64
	// callWait is how long a request waits for its call to reach the file, so that the transcript has them in order.
	callWait = time.Second
	// dialogGap is longer than the pause between one dialog and the next.
	dialogGap = 200 * time.Millisecond
)

// A deskRequest is asked twice at once: by Claude Code's own dialog, and through a hook that waits. Claude Code obeys
// the first answer. It does not tell the hook if that was the dialog's, so that shows only in the call's result.
type deskRequest struct {
	agent.Request
	made time.Time
	// open is set while it takes a verdict from rcd.
	open bool
	// reply takes the one thing that the hook is to print, which is nothing if it is closed. It is nil afterwards.
	reply chan object
	typed *typedVerdict
	// reported is set once the session has the request, and covered once a dialog has been seen since it was made.
	reported, covered bool
	// answered is set if the hook was given a verdict.
	answered bool
}

// hasKey reports whether it has a verdict that its dialog has yet to take.
func (r *deskRequest) hasKey() bool { return r.typed.key != "" && !r.typed.over }

func (r *deskRequest) isPending() bool { return r.open || r.hasKey() }

func (r *deskRequest) releaseHook() {
	if r.reply != nil {
		close(r.reply)
		r.reply = nil
	}
}

// serveRequest keeps a hook waiting until there is a verdict for it, or no need of one.
func (c *channel) serveRequest(hook deskHook, conn net.Conn) {
	reply := make(chan object, 1)
	request := c.addRequest(hook, reply)
	killed := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		close(killed)
	}()
	select {
	case verdict, given := <-reply:
		if given {
			output := object{"hookEventName": hook.Event, "decision": verdict}
			_, _ = conn.Write(encode(object{"hookSpecificOutput": output})) // if it fails, the dialog still asks
		}
	case <-killed:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.leaveToDeskLocked(request)
	case <-c.ctx.Done():
	}
}

func (c *channel) addRequest(hook deskHook, reply chan object) *deskRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.calls.claim(hook)
	id := call
	for id == "" || c.findRequestLocked(id) != nil {
		c.asked++
		id = "request-" + strconv.Itoa(c.asked)
	}
	tools := adapter{Dir: c.launch.Dir, Shell: hook.Cwd}
	request := tools.permission(id, asking{
		Tool: hook.Tool, Call: call, Input: hook.Input, Suggestions: hook.Suggestions,
	})
	request.Verdicts = slices.DeleteFunc(request.Verdicts, func(v protocol.Verdict) bool {
		return v == protocol.AllowEdited
	})
	if request.Detail.Kind == protocol.DetailDiff && hook.Mode == modes[0].ID {
		request.Verdicts = append(request.Verdicts, protocol.AllowWithEdits)
	}
	if len(c.requests) == maxRequests {
		c.leaveToDeskLocked(c.requests[0])
		c.requests = c.requests[1:]
	}
	added := &deskRequest{Request: request, made: time.Now(), open: true, reply: reply, typed: newTypedVerdict(hook)}
	if hook.Delegate != "" {
		added.Verdicts, added.Rule, added.Memo = []protocol.Verdict{protocol.Allow, protocol.Deny}, nil, nil
		added.releaseHook()
	}
	c.requests = append(c.requests, added)
	return added
}

func (c *channel) findRequestLocked(id string) *deskRequest {
	i := slices.IndexFunc(c.requests, func(r *deskRequest) bool { return r.ID == id })
	if i < 0 {
		return nil
	}
	return c.requests[i]
}

// leaveToDeskLocked closes a request that no longer waits for rcd.
func (c *channel) leaveToDeskLocked(r *deskRequest) {
	if r.open && r.reported {
		c.desk.Report(agent.Settled{ID: r.ID})
	}
	r.open, r.typed.over = false, true
	r.releaseHook()
}

// followRequestsLocked reports the new requests, and closes those whose dialog has gone. A command that was allowed
// there may run for long before it has a result.
func (c *channel) followRequestsLocked(screen agent.Screen) {
	if !boxOn(screen).found || c.activity.status == "waiting" {
		c.lastCovered = time.Now()
	}
	for _, r := range c.requests {
		if r.open && !r.reported && (c.calls.isLogged(r.Call) || time.Since(r.made) > callWait) {
			r.reported = true
			c.reportOwedPromptLocked()
			c.desk.Report(r.Request)
		}
		r.covered = r.covered || c.lastCovered.After(r.made)
		if r.covered && time.Since(c.lastCovered) > dialogGap {
			c.leaveToDeskLocked(r)
		}
	}
}

// settleLocked takes what a call's result says of its permission. It returns the events if the desk decided that.
func (c *channel) settleLocked(result agent.Settled) (events []agent.Event) {
	r := c.findRequestLocked(result.ID)
	if r == nil {
		return nil
	}
	r.open = false
	r.releaseHook()
	c.requests = slices.DeleteFunc(c.requests, func(other *deskRequest) bool { return other == r })
	if !r.reported {
		events = append(events, r.Request)
	}
	switch {
	case r.answered && !result.First:
		return events
	case result.First || result.Verdict == "":
		return append(events, result)
	}
	return append(events, agent.Withdrawn{ID: r.ID}) // a hook of the user's own has answered it
}

// Answer implements agent.Channel.
func (c *channel) Answer(answer agent.Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.findRequestLocked(answer.Request)
	if r == nil || !r.open {
		return
	}
	r.open = false
	if r.reply == nil {
		r.typed.take(answer.Verdict)
		if answer.ByPerson && answer.Reason != "" {
			c.desk.Report(inform("A sub-agent at the desk is told of the denial, but not of its reason.").Events...)
		}
		return
	}
	verdict := decision(answer)
	if answer.Verdict == protocol.Deny && c.escapes > 0 { // or the agent would go on until Esc could be pressed
		verdict["interrupt"] = true
		c.lastPress = time.Now()
	}
	r.reply <- verdict
	r.answered = true
	r.releaseHook()
}
