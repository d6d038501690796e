package harness

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Model serves each agent's model API from the script in the conversation,
// and keeps the gates at which scripts pause.
type Model struct {
	URL string

	t      testing.TB
	server *httptest.Server

	mu       sync.Mutex
	requests []Request
	gates    map[string]*gate
	answers  []answer
	refusal  int
	resets   time.Time
	titles   titles
	// headers go with every answer, and gone is a model that is not found.
	headers map[string]string
	gone    string
}

// A Request is one call that the Model received.
type Request struct {
	Key   string
	Model string
	// Messages is the conversation, as JSON.
	Messages string
	// At is when the call arrived.
	At time.Time
}

type gate struct {
	reached, released context.Context
	reach, release    context.CancelFunc
}

func newModel(t testing.TB) *Model {
	m := &Model{t: t, gates: map[string]*gate{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/messages", m.serveMessages)
	routes.HandleFunc("POST /v1/chat/completions", m.serveChat)
	routes.HandleFunc("POST /v1/responses", m.serveResponses)
	routes.HandleFunc("GET /v1/responses", declineWebSocket)
	routes.HandleFunc("POST /v1/alpha/search", serveSearch)
	routes.HandleFunc("POST /v1beta/models/{call}", m.serveGemini)
	routes.HandleFunc("GET /gate/{name}", func(_ http.ResponseWriter, r *http.Request) {
		m.hold(r.Context(), r.PathValue("name"))
	})
	m.server = httptest.NewServer(routes)
	m.URL = m.server.URL
	return m
}

func (m *Model) close() {
	m.server.CloseClientConnections()
	m.server.Close()
}

// Requests returns the calls so far, oldest first.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Last returns the newest call.
func (m *Model) Last() Request {
	m.t.Helper()
	requests := m.Requests()
	if len(requests) == 0 {
		m.t.Fatal("the model has had no request")
	}
	return requests[len(requests)-1]
}

// Refuse answers every call with an HTTP status, until Refuse(0).
func (m *Model) Refuse(status int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusal = status
}

// Exhaust refuses as a subscription does whose usage limit resets at a time, until Refuse(0).
func (m *Model) Exhaust(resets time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusal, m.resets = http.StatusTooManyRequests, resets
}

// NearLimit answers as a subscription does that has used 93% of a limit.
func (m *Model) NearLimit(resets time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := strconv.FormatInt(resets.Unix(), 10)
	m.headers = map[string]string{
		"Status": "allowed_warning", "Representative-Claim": "five_hour", "Reset": at,
		"5h-Utilization": "0.93", "5h-Reset": at, "5h-Surpassed-Threshold": "0.9",
	}
}

// Retire answers "not found" for each model whose name contains part.
func (m *Model) Retire(part string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.gone = part
}

// Release opens a gate for good. See Hold.
func (m *Model) Release(name string) { m.gate(name).release() }

// AwaitHold waits until a script has reached a gate.
func (m *Model) AwaitHold(name string) {
	m.t.Helper()
	Receive(m.t, "a script to reach gate "+name, m.gate(name).reached.Done())
}

func (m *Model) gate(name string) *gate {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gates[name] == nil {
		g := &gate{}
		g.reached, g.reach = context.WithCancel(context.Background())
		g.released, g.release = context.WithCancel(context.Background())
		m.gates[name] = g
	}
	return m.gates[name]
}

func (m *Model) hold(ctx context.Context, name string) {
	g := m.gate(name)
	g.reach()
	select {
	case <-g.released.Done():
	case <-ctx.Done():
	}
}

// decode reads a call's body, or answers that it cannot.
func decode(w http.ResponseWriter, r *http.Request, call any) bool {
	err := json.NewDecoder(r.Body).Decode(call)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

// admit records a call, and answers it if the Model is refusing.
func (m *Model) admit(w http.ResponseWriter, r *http.Request, model string, conversation json.RawMessage) bool {
	key := r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key") +
		strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	m.mu.Lock()
	m.requests = append(m.requests, Request{key, model, string(conversation), time.Now()})
	refusal, resets := m.refusal, m.resets
	failure := object{"type": "api_error", "code": refusal, "message": http.StatusText(refusal)}
	if m.gone != "" && strings.Contains(model, m.gone) {
		refusal, failure = http.StatusNotFound, object{"type": "not_found_error", "message": "model: " + model}
	}
	for name, value := range m.headers {
		w.Header().Set("Anthropic-Ratelimit-Unified-"+name, value)
	}
	m.mu.Unlock()
	if refusal != 0 {
		if !resets.IsZero() {
			w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
			w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
			w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(resets.Unix(), 10))
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(refusal)
		_ = json.NewEncoder(w).Encode(object{"type": "error", "error": failure})
	}
	return refusal == 0
}

func (m *Model) serveMessages(w http.ResponseWriter, r *http.Request) {
	var call struct {
		Model    string
		Messages json.RawMessage
		Output   struct {
			Format struct{ Schema struct{ Required []string } }
		} `json:"output_config"`
	}
	switch {
	case !decode(w, r, &call):
	case slices.Equal(call.Output.Format.Schema.Required, []string{"title"}):
		m.serveTitle(w, r, call.Model, call.Messages)
	case m.admit(w, r, call.Model, call.Messages):
		m.play(r.Context(), call.Messages, newReply(w, call.Model))
	}
}
