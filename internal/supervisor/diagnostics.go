package supervisor

import (
	"context"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/lsp"
	"rcd/internal/protocol"
)

// maxBriefings bounds the edits that wait for diagnostics. One more is answered at once, and its news comes with the next.
const maxBriefings = 32

const countBriefingsSkipped = "lsp_edits_unchecked"

// languageWork is what a session's lock guards of its use of language servers.
type languageWork struct {
	// attending ends with the run, and so does the work under it.
	attending context.Context
	abandon   context.CancelFunc
	hadRun    bool
	briefing  map[string]bool
	// surveyed is the number of Edits that the background has dealt with. recheck asks it to go again.
	surveyed           int
	surveying, recheck bool
	// orders holds that of each language's latest recorded result.
	orders map[string]uint64
}

// awaitBriefing takes an agent's report of an edit.
func (c *change) awaitBriefing(e agent.Edited) {
	if len(c.Run.Briefings) < maxBriefings && len(e.ID)+len(e.Call)+len(strings.Join(e.Files, "")) <= protocol.MaxInline {
		c.Run.Briefings = append(c.Run.Briefings, e)
		return
	}
	c.count(countBriefingsSkipped)
	c.step(c.adapter.(agent.Briefer).Brief(e.ID, ""), "")
}

// dropBriefings forgets those that the agent no longer waits for. What they would have said stays untold.
func (c *change) dropBriefings(over func(agent.Edited) bool) {
	c.Run.Briefings = slices.DeleteFunc(c.Run.Briefings, over)
}

// diagnoseLocked does whatever the committed record asks of language servers. It is safe to repeat.
func (s *session) diagnoseLocked() {
	r := s.record.Load()
	running := r.Run != nil && r.Run.Stopping == ""
	if s.hadRun && !running || r.Trash != nil {
		s.releaseLanguagesLocked()
	}
	if s.hadRun = running; running {
		for _, edit := range r.Run.Briefings {
			s.briefLocked(edit)
		}
	}
	due := s.recheck || running && !r.Run.InTurn && r.Checked != r.Edits && s.surveyed != r.Edits
	if !due || s.surveying || s.job != nil || !r.listed() {
		return
	}
	if s.surveyed, s.recheck = r.Edits, false; !s.hasLanguages() {
		return
	}
	s.surveying = true
	s.attendLocked(func(ctx context.Context) {
		found, err := s.survey(ctx, s.d.languages.CheckFully)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.surveying = false; err == nil && ctx.Err() == nil {
			s.recordLocked(found)
		}
		s.diagnoseLocked()
	})
}

func (s *session) attendingLocked() context.Context {
	if s.attending == nil {
		s.attending, s.abandon = context.WithCancel(s.d.work)
	}
	return s.attending
}

// attendLocked runs work in the background, and leaves no server behind if the run ends first.
func (s *session) attendLocked(work func(context.Context)) {
	if ctx := s.attendingLocked(); s.d.enter(&s.d.tasks) {
		go func() {
			defer s.d.tasks.Done()
			if work(ctx); ctx.Err() != nil {
				s.d.languages.Release(s.id)
			}
		}()
	}
}

func (s *session) releaseLanguagesLocked() {
	if s.attending != nil {
		s.abandon()
	}
	s.attending, s.recheck, s.surveyed = nil, false, 0
	s.d.languages.Release(s.id)
}

// touchLocked starts the servers for files that the agent means to edit, which then warm up while a person decides.
func (s *session) touchLocked(files []string) {
	if len(files) == 0 {
		return
	}
	s.attendLocked(func(context.Context) {
		subject, err := s.subject()
		if err != nil {
			return
		}
		missing := slices.DeleteFunc(s.d.languages.Touch(subject, files), func(r lsp.Result) bool { return !r.Missing })
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(missing) > 0 {
			s.recordLocked(inspection{results: missing})
		}
	})
}

func (s *session) briefLocked(edit agent.Edited) {
	if s.briefing[edit.ID] {
		return
	}
	if s.briefing == nil {
		s.briefing = map[string]bool{}
	}
	s.briefing[edit.ID] = true
	s.attendLocked(func(ctx context.Context) {
		found := s.checkFiles(ctx, edit.Files)
		s.mu.Lock()
		defer s.mu.Unlock()
		defer delete(s.briefing, edit.ID)
		if ctx.Err() != nil { // after a restart, the next daemon answers
			return
		}
		_ = s.updateLocked(func(c *change) error {
			mine := func(open agent.Edited) bool { return open.ID == edit.ID }
			awaited := c.Run != nil && slices.ContainsFunc(c.Run.Briefings, mine)
			if news := c.takeInspection(s.latestLocked(found), awaited, ""); awaited {
				c.dropBriefings(mine)
				c.step(c.adapter.(agent.Briefer).Brief(edit.ID, news), "")
			}
			return nil
		})
	})
}

// briefNow answers a hook that waits on a connection of its own.
func (s *session) briefNow(asked context.Context, files []string) (news string) {
	s.mu.Lock()
	ctx := s.attendingLocked()
	s.mu.Unlock()
	found := s.checkFiles(ctx, files)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		s.d.languages.Release(s.id)
		return ""
	}
	err := s.updateLocked(func(c *change) error {
		news = c.takeInspection(s.latestLocked(found), asked.Err() == nil, "")
		return nil
	})
	if err != nil {
		return ""
	}
	return news
}

// checkFiles checks with the servers that the session uses, and those of the files.
func (s *session) checkFiles(ctx context.Context, files []string) (found inspection) {
	if subject, err := s.subject(); err == nil {
		found.results = s.d.languages.Check(ctx, subject, files)
	}
	return found
}

// survey checks all that the session has changed. Where changes are not recorded, it has only the servers in use.
func (s *session) survey(ctx context.Context, check func(context.Context, lsp.Session, []string) []lsp.Result) (inspection, error) {
	r := s.record.Load()
	subject, err := s.subject()
	var changes lsp.Changes
	if err == nil && r.Unrecorded == "" {
		changes, err = s.changedFiles(ctx)
	}
	if err != nil {
		return inspection{}, err
	}
	return inspection{results: check(ctx, subject, changes.Paths), whole: true, edits: r.Edits}, nil
}

// checkBeforeTurnLocked gets what the next prompt should carry, letting go of the lock meanwhile.
func (s *session) checkBeforeTurnLocked() (found inspection) {
	r := s.record.Load()
	owed := (r.Untold || r.Checked != r.Edits) && s.hasLanguages()
	if !owed && !s.d.languages.Serves(s.id) {
		return found
	}
	ctx := s.attendingLocked()
	s.mu.Unlock()
	if owed {
		found, _ = s.survey(ctx, s.d.languages.Check) // after a failure it stays owed
	} else {
		found = s.checkFiles(ctx, nil)
	}
	s.mu.Lock()
	if ctx.Err() != nil {
		s.d.languages.Release(s.id)
		return inspection{}
	}
	return s.latestLocked(found)
}
