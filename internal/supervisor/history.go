package supervisor

import (
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"rcd/internal/protocol"
)

const (
	countHistoryExpired = "history_expired"
	countHistoryStuck   = "history_expiry_failed"
)

// expireHistory deletes the transcript of a session that has been stopped for history_days. Its files stay.
func (s *session) expireHistory() {
	days := s.d.Config.HistoryDays
	due := func(r *record) bool {
		return days > 0 && r.Run == nil && len(r.Queue) == 0 && r.HistoryFrom.Before(r.Since) && r.Since.Before(time.Now().AddDate(0, 0, -days))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !due(s.record.Load()) {
		return
	}
	err := s.updateLocked(func(c *change) error {
		c.batch.EraseItems = true
		c.HistoryFrom, c.Activities, c.Stderr, c.LastTurn = c.now, nil, nil, nil
		c.notice(protocol.LevelInfo, fmt.Sprintf("The transcript was deleted after %d days without use, as history_days asks.", days))
		return nil
	})
	if err == nil {
		s.d.Counters.Inc(countHistoryExpired)
		err = os.RemoveAll(s.d.attachments.Dir(s.id))
	}
	if err != nil {
		s.d.Counters.Inc(countHistoryStuck)
		s.d.Log.Warn("expired history stays", zap.String("session", s.id))
	}
}
