package supervisor

import (
	"errors"
	"fmt"
	"strings"

	"rcd/internal/journal"
	"rcd/internal/protocol"
)

func (d *Daemon) diskUse(r *request, _ protocol.None) (protocol.DiskUse, error) {
	use := protocol.DiskUse{Sessions: []protocol.SessionDisk{}}
	err := d.walk(r.ctx, journal.All(), func(s *session) {
		if listed := s.record.Load(); listed.listed() {
			use.Sessions = append(use.Sessions, protocol.SessionDisk{
				ID: s.id, Slug: listed.Slug, Title: listed.Title, Bytes: listed.Tree.DiskUse(r.ctx), Merged: listed.Tree.Merged(r.ctx),
			})
		}
	})
	return use, err
}

func (d *Daemon) cleanMerged(r *request, _ protocol.None) (result protocol.Change, _ error) {
	var moved, failures []string
	err := d.walk(r.ctx, journal.All(), func(s *session) {
		judged := s.record.Load()
		resting := judged.State == protocol.Idle || judged.Run == nil && judged.State != protocol.Starting
		if !judged.listed() || !resting || len(judged.Queue) > 0 || !judged.Tree.Merged(r.ctx) {
			return
		}
		err := s.moveToTrash(func(now *record) error {
			if !now.Since.Equal(judged.Since) || len(now.Queue) > 0 || now.Trash != nil {
				return errNotDue
			}
			return nil
		})
		if err == nil {
			moved = append(moved, judged.Slug)
		} else if !errors.Is(err, errNotDue) {
			failures = append(failures, fmt.Sprintf("%s stays: %v", judged.Slug, err))
		}
	})
	result = protocol.Change{Summary: "No resting session has all its work merged.", Warning: strings.Join(failures, "\n")}
	if len(moved) > 0 {
		result.Summary = "Moved to the trash: " + strings.Join(moved, ", ") + "."
	}
	return result, err
}
