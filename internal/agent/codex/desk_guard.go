package codex

import (
	"context"
	"encoding/json"
	"slices"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
)

// guardID is the id of rcd's own hooks/list.
const guardID = ownPrefix + "guard"

// threadOpeners are the calls whose settings must trust the guard.
var threadOpeners = []string{"thread/start", "thread/resume", "thread/fork"}

// A deskGuard has one app-server run the guard. Trust in a hook is given by a hash that only Codex can tell, so the
// call that opens the first thread waits for that.
type deskGuard struct {
	// listed takes the reply to rcd's hooks/list.
	listed chan rpc.Message
	asked  bool
	trust  json.RawMessage
}

// guarded returns a line of the terminal program, with trust in rcd's hooks if it opens a thread.
// One goroutine calls it.
func (c *channel) guarded(ctx context.Context, l *link, line []byte) []byte {
	m, err := rpc.Parse(line)
	if err != nil || !m.IsRequest() || !slices.Contains(threadOpeners, m.Method) {
		return line
	}
	g := &l.guard
	if !g.asked {
		g.asked = true
		l.send([]byte(agent.JSON(object{"id": guardID, "method": "hooks/list", "params": object{}}, "")))
		select {
		case list := <-g.listed:
			g.trust = trustIn(list, isDeskHook)
		case <-ctx.Done():
			return line
		}
	}
	if g.trust == nil {
		return line
	}
	var given struct{ Config map[string]json.RawMessage }
	_ = json.Unmarshal(m.Params, &given) // the app-server judges them
	config := object{"hooks.state": g.trust}
	for name, value := range given.Config {
		config[name] = value
	}
	params := paramsOf(m)
	params["config"] = config
	return []byte(agent.JSON(object{"id": m.ID, "method": m.Method, "params": params}, ""))
}

// noteGuardLocked takes the reply to rcd's hooks/list.
func (c *channel) noteGuardLocked(l *link, list rpc.Message) {
	if c.hasSecrets && guardTrustIn(list) == nil {
		notice := agent.SecretsUnguarded(errNoGuard.Error() + ".")
		c.desk.Report(notice)
		l.warning = notice.Text
	}
}

// dueWarning returns the line, if any, that has the terminal program show a link's warning, once it has a thread to
// show that in. It is an error, since the program folds warnings away behind a key.
func (c *channel) dueWarning(l *link) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.warning == "" || !c.follows(l) || l.withheld != nil {
		return nil
	}
	news := object{"threadId": c.adapter.Thread, "turnId": "", "willRetry": false}
	news["error"] = object{"message": l.warning}
	l.warning = ""
	return rpc.Notify("error", news).Input[0]
}

// withoutGuard takes rcd's hooks out of a reply to the terminal program's own hooks/list. That program knows nothing of
// a thread's trust, and would ask the user to review them at every start.
func withoutGuard(m rpc.Message, line []byte) []byte {
	var list struct {
		Data []map[string]json.RawMessage
	}
	if m.Into(&list) != nil {
		return line
	}
	for _, folder := range list.Data {
		hooks := []json.RawMessage{}
		_ = json.Unmarshal(folder["hooks"], &hooks) // a folder with none has no guard either
		hooks = slices.DeleteFunc(hooks, func(raw json.RawMessage) bool {
			var hook struct{ Source, Command string }
			return json.Unmarshal(raw, &hook) == nil && isDeskHook(hook.Source, hook.Command)
		})
		folder["hooks"] = json.RawMessage(agent.JSON(hooks, ""))
	}
	return []byte(agent.JSON(object{"id": m.ID, "result": object{"data": list.Data}}, ""))
}
