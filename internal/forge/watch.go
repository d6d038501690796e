package forge

import (
	"context"
	"time"

	"rcd/internal/session"
)

// The forge is asked again after a quarter of the time for which nothing has happened, within these bounds.
const (
	shortestPause = 10 * time.Second
	longestPause  = 15 * time.Minute
	// runningPause is the longest while checks run, unless they have been silent for longer than any job may last.
	runningPause = time.Minute
	longestJob   = 6 * time.Hour
	// retryPause follows a step that could not be taken, as on a full disk.
	retryPause = time.Minute
)

func pause(p *session.Pull, quiet time.Duration) time.Duration {
	longest := longestPause
	if p.Checks.Running > 0 && p.Trouble == "" && quiet < longestJob {
		longest = runningPause
	}
	return min(max(quiet/4, shortestPause), longest)
}

// Run keeps a watcher on each open pull request until the daemon ends. With none, it sets no timer and starts nothing.
func (f *Forge) Run() {
	for {
		changed := f.Sessions.NextChange()
		for _, s := range f.Sessions.Recent() {
			if r := s.Record(); needsWatcher(r) && f.claim(r.ID) {
				f.Life.Go(func() { f.watch(f.Life.Work, s) })
			}
		}
		select {
		case <-changed:
		case <-f.Life.Work.Done():
			return
		}
	}
}

func needsWatcher(r *session.Record) bool { return r.WatchesPull() || r.Publishing() }

// claim reports whether a session had no watcher. From then on it has.
func (f *Forge) claim(id string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	free := !f.watched[id]
	f.watched[id] = true
	return free
}

// keepWatching returns the record, or nil if its watcher must end. It decides under the lock, so that Run cannot pass
// over a session whose watcher is about to leave.
func (f *Forge) keepWatching(s Session) *session.Record {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := s.Record()
	if needsWatcher(r) && !f.Life.Closing() {
		return r
	}
	delete(f.watched, r.ID)
	return nil
}

// A watcher follows one session's pull request.
type watcher struct {
	*Forge
	session Session
	// edits is the record's count as last seen, and stirred is when it rose. A turn or a job may have pushed.
	edits   int
	stirred time.Time
	// polled is when the forge was last asked, and stumbled when a step last failed.
	polled, stumbled time.Time
}

func (f *Forge) watch(ctx context.Context, s Session) {
	w := watcher{Forge: f, session: s, edits: s.Record().Edits}
	alarm := time.NewTimer(longestPause)
	defer alarm.Stop()
	for ctx.Err() == nil {
		changed := f.Sessions.NextChange()
		r := f.keepWatching(s)
		if r == nil {
			return
		}
		wait, step := longestPause, func() error { return f.publish(ctx, s, r) }
		if !r.Publishing() {
			wait, step = w.untilPoll(r), func() error { return f.act(ctx, s) }
		}
		if wait <= 0 {
			_ = f.poll(ctx, s, false) // the session shows a failure
			w.polled = time.Now()
			continue
		}
		if time.Since(w.stumbled) >= retryPause && step() != nil {
			w.stumbled = time.Now()
		}
		if left := retryPause - time.Since(w.stumbled); left > 0 {
			wait = min(wait, left)
		}
		alarm.Reset(wait)
		select {
		case <-changed:
		case <-alarm.C:
		case <-ctx.Done():
		}
	}
}

func (w *watcher) untilPoll(r *session.Record) time.Duration {
	if r.Edits != w.edits {
		w.edits, w.stirred = r.Edits, time.Now()
	}
	if w.polled.IsZero() {
		return 0
	}
	quiet := min(w.polled.Sub(r.Pull.Changed), w.polled.Sub(w.stirred))
	wait := time.Until(w.polled.Add(pause(r.Pull, quiet)))
	_, link, _ := pullOf(r) // without one, no limit is known
	return max(wait, time.Until(w.github.Reset(link.Host)))
}
