package lsp

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"rcd/internal/counter"
	"rcd/internal/plain"
)

const (
	// maxFindings bounds what is kept of one server's diagnostics.
	maxFindings    = 10_000
	maxMessageText = 400
	maxLabel       = 60
	maxTokens      = 100
)

type set = map[string]bool

// An inbox holds what a server has said, and is shared with the reading goroutine.
type inbox struct {
	counters *counter.Set
	// stirred receives after anything that a listener waits for.
	stirred chan struct{}

	mu       sync.Mutex
	findings map[string][]finding
	total    int
	// overflowed is set once findings have been dropped, until there are none.
	overflowed bool
	// versions holds the open files', and awaited those with no push since their last change.
	versions map[string]int
	awaited  set
	working  set // progress tokens
	pulls    set // registration ids
	last     time.Time
	// noise is the first thing that could not be read.
	noise string
}

func newInbox(counters *counter.Set) *inbox {
	return &inbox{
		counters: counters, stirred: make(chan struct{}, 1),
		findings: map[string][]finding{}, versions: map[string]int{}, awaited: set{}, working: set{}, pulls: set{},
	}
}

func (in *inbox) change(apply func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	apply()
	in.last = time.Now()
	select {
	case in.stirred <- struct{}{}:
	default:
	}
}

// expect notes the version that a file is about to have. Zero means that it is being closed.
func (in *inbox) expect(path string, version int) {
	in.change(func() {
		if in.versions[path], in.awaited[path] = version, true; version == 0 {
			delete(in.versions, path)
			delete(in.awaited, path)
		}
	})
}

// push replaces a file's findings, unless they are for a version that has passed.
func (in *inbox) push(path string, version int, findings []finding) {
	findings = slices.DeleteFunc(findings, func(f finding) bool { return f.Severity >= severityHint })
	in.change(func() {
		if current, open := in.versions[path]; open && version != 0 && version != current {
			in.counters.Inc(countStale)
			return
		}
		delete(in.awaited, path)
		in.total -= len(in.findings[path])
		delete(in.findings, path)
		if room := maxFindings - in.total; len(findings) > room {
			in.counters.Add(countDropped, uint64(len(findings)-room))
			findings, in.overflowed = findings[:room], true
		}
		for _, f := range findings {
			f.Message, f.Source = plain.Short(f.Message, maxMessageText), plain.Short(f.Source, maxLabel)
			f.Code = slices.Clone(f.Code[:min(len(f.Code), maxLabel)])
			in.findings[path] = append(in.findings[path], f)
		}
		in.total += len(findings)
		in.overflowed = in.overflowed && in.total > 0
	})
}

func (in *inbox) progress(params json.RawMessage) error {
	var report struct {
		Token json.RawMessage
		Value struct{ Kind string }
	}
	err := json.Unmarshal(params, &report)
	in.change(func() { mark(in.working, string(report.Token), report.Value.Kind != "end" && err == nil) })
	return err
}

func (in *inbox) offerPull(id string, offered bool) {
	in.change(func() { mark(in.pulls, id, offered) })
}

func mark(tokens set, token string, present bool) {
	if token = plain.Head(token, maxLabel); !present {
		delete(tokens, token)
	} else if len(tokens) < maxTokens {
		tokens[token] = true
	}
}

func (in *inbox) offersPull() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.pulls) > 0
}

func (in *inbox) skipped(what string) {
	in.counters.Inc(countMalformed)
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.noise == "" {
		in.noise = what
	}
}

// silence says since when the server has been quiet, whether it claims to be at work, and whether a file lacks its push.
func (in *inbox) silence() (since time.Time, working, awaited bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.last, len(in.working) > 0, len(in.awaited) > 0
}

func (in *inbox) snapshot() (findings map[string][]finding, overflowed bool, noise string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return maps.Clone(in.findings), in.overflowed, in.noise
}
