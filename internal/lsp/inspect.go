package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"rcd/internal/protocol"
)

// Touch starts the servers for files, and waits for nothing. It returns a Result for each that cannot start.
func (m *Manager) Touch(s Session, paths []string) []Result {
	held, lacking := m.acquire(s, s.within(paths...))
	m.giveBack(held...)
	return lacking
}

// Serves reports whether the session uses a server.
func (m *Manager) Serves(session string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, i := range m.instances {
		if i.sessions[session] {
			return true
		}
	}
	return false
}

// Check asks the session's servers, and those for the changed files that it names. It takes at most
// Patience, and does not wait again for a server that has used that up.
func (m *Manager) Check(ctx context.Context, s Session, paths []string) []Result {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return m.check(ctx, s, paths, false)
}

// CheckFully is Check without the time limit, for work in the background. It looks at every file, and so finds even a
// write that no watcher reports, such as one through a hard link.
func (m *Manager) CheckFully(ctx context.Context, s Session, paths []string) []Result {
	return m.check(ctx, s, paths, true)
}

func (m *Manager) check(ctx context.Context, s Session, paths []string, fully bool) []Result {
	paths = s.within(paths...)
	held, results := m.acquire(s, paths)
	defer m.giveBack(held...)
	var checks sync.WaitGroup
	for _, i := range held {
		checks.Go(func() {
			result, err := Result{}, errBusy
			if fully || !i.overdue() {
				named := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !i.watches(path) })
				result, err = m.checkWith(ctx, i, s, named, fully)
			}
			m.mu.Lock()
			defer m.mu.Unlock()
			if err != nil {
				result = m.lackLocked(i.name, err)
			}
			results = append(results, result)
		})
	}
	checks.Wait()
	slices.SortFunc(results, func(a, b Result) int { return cmp.Compare(a.Language, b.Language) })
	return results
}

// checkWith checks with one server. With fully it goes on through the distant files, and lets go of the server after
// each share of them, so that an agent's next edit need not wait for them all.
func (m *Manager) checkWith(ctx context.Context, i *instance, s Session, named []string, fully bool) (Result, error) {
	deadline := time.Now().Add(distantLimit)
	for first := true; ; first = false {
		result, err := use(ctx, i, func(ctx context.Context, c *client) (Result, error) {
			if fully && first {
				c.sources.distrust()
			}
			result, err := c.check(ctx, s, named)
			m.mu.Lock()
			defer m.mu.Unlock()
			maps.DeleteFunc(c.sessions, func(id string, _ *baseline) bool { return !i.sessions[id] })
			result.Language, result.Order = i.name, m.nextOrderLocked()
			return result, err
		})
		if err != nil || !fully || result.Unasked == 0 || time.Now().After(deadline) {
			m.Counters.Add(countUnasked, uint64(result.Unasked))
			return result, err
		}
	}
}

func (m *Manager) nextOrderLocked() uint64 {
	m.results++
	return m.results
}

func (m *Manager) lackLocked(language string, cause error) Result {
	result := Result{Language: language, Order: m.nextOrderLocked(), Unknown: protocol.Reason(cause)}
	result.Busy = errors.Is(cause, errBusy) || errors.Is(cause, errStopped)
	if missing, ok := errors.AsType[*protocol.Error](cause); ok {
		result.Missing, result.Unknown = true, fmt.Sprintf("%s (%s)", missing.Message, missing.Remedy)
	} else {
		m.Counters.Inc(countUnknown)
	}
	return result
}
