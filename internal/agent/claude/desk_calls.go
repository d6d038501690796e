package claude

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"rcd/internal/agent/sharing"
)

// recentCalls ties a request to its call. The hook of a request does not name that, but the one before it does.
type recentCalls struct {
	hooked []hookedCall
	// logged holds the ids of the calls that have been read from a file.
	logged []string
}

type hookedCall struct {
	id, tool, delegate string
	input              [sha256.Size]byte
}

func hookedCallOf(hook deskHook) hookedCall {
	var compact bytes.Buffer
	_ = json.Compact(&compact, hook.Input) // it was decoded as JSON
	return hookedCall{hook.Call, hook.Tool, hook.Delegate, sha256.Sum256(compact.Bytes())}
}

func (r *recentCalls) noteHooked(hook deskHook) {
	if len(hook.Call) <= maxID {
		r.hooked = sharing.Keep(r.hooked, hookedCallOf(hook))
	}
}

func (r *recentCalls) noteLogged(id string) { r.logged = sharing.Keep(r.logged, id) }

func (r *recentCalls) isLogged(id string) bool { return slices.Contains(r.logged, id) }

func (r *recentCalls) noteEnded(id string) {
	r.hooked = slices.DeleteFunc(r.hooked, func(call hookedCall) bool { return call.id == id })
}

// claim returns the id of the call that a request is about, or "". A hook of the user's may have changed the input in
// between, so the only call of that tool will do too.
func (r *recentCalls) claim(request deskHook) (id string) {
	asked := hookedCallOf(request)
	var alike []hookedCall
	for _, call := range r.hooked {
		if call.tool == asked.tool && call.delegate == asked.delegate {
			alike = append(alike, call)
		}
	}
	if i := slices.IndexFunc(alike, func(call hookedCall) bool { return call.input == asked.input }); i >= 0 {
		id = alike[i].id
	} else if len(alike) == 1 {
		id = alike[0].id
	}
	r.noteEnded(id)
	return id
}
