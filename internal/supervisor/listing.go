package supervisor

import (
	"rcd/internal/agent"
	"rcd/internal/journal"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

// pageBytes ends a page early if its sessions have many open approvals or queued prompts. One more session of any
// size still fits the message.
const pageBytes = protocol.MaxMessage / 4

func (g *sessionRegistry) list(call *server.Call, args protocol.ListArgs) (list protocol.SessionList, err error) {
	if args.Recent {
		list.Sessions, _ = g.recentViews()
	} else {
		list, err = g.listStored(args.After, args.Paged)
	}
	g.d.lookout.Confirm(call.Ctx, list.Sessions)
	for i := 0; args.Brief && i < len(list.Sessions); i++ {
		list.Sessions[i].Activities, list.Sessions[i].Capabilities = []protocol.Activity{}, nil
	}
	return list, err
}

func (g *sessionRegistry) listStored(after int64, onePage bool) (protocol.SessionList, error) {
	list, bytes := protocol.SessionList{Sessions: []protocol.Session{}, Next: after}, 0
	for {
		page, next, err := g.findPage(journal.All(), list.Next)
		for _, s := range page {
			view := s.View()
			if view == nil {
				continue
			}
			list.Sessions = append(list.Sessions, *view)
			if len(view.Approvals)+len(view.Queue) > 0 || view.Failure != nil {
				bytes += len(agent.JSON(view, ""))
			}
			if onePage && bytes > pageBytes {
				list.Next = s.n
				return list, nil
			}
		}
		list.Next = next
		if err != nil || onePage || next == 0 {
			return list, err
		}
	}
}

func getSession(call *server.Call, s *runner, _ protocol.SessionArgs) (protocol.Session, error) {
	s.awaitPublished()
	if view := s.View(); view != nil {
		return s.d.lookout.Confirm(call.Ctx, []protocol.Session{*view})[0], nil
	}
	return protocol.Session{}, protocol.Errorf(protocol.CodeNotFound, "session %s has been removed", s.id)
}

// export is history for a session in the trash or out of it, with what heads an exported transcript.
func export(call *server.Call, s *runner, args protocol.HistoryArgs) (page protocol.ExportPage, err error) {
	r := s.Record()
	page = protocol.ExportPage{
		ID: r.ID, Title: r.Title, Agent: r.Agent, Workspace: r.Workspace, Branch: r.Branch, Created: r.Created,
	}
	page.History, err = s.d.server.History(call, s.id, args)
	return page, err
}

func stderr(_ *server.Call, s *runner, _ protocol.SessionArgs) (protocol.Lines, error) {
	s.mu.Lock()
	handle := s.handle
	s.mu.Unlock()
	if handle == nil {
		return protocol.Lines{Lines: append([]string{}, s.Record().Stderr...)}, nil
	}
	lines, err := handle.Stderr()
	return protocol.Lines{Lines: s.d.env().MaskLines(lines)}, err
}

func rename(call *server.Call, s *runner, args protocol.RenameArgs) (protocol.None, error) {
	return s.answer(call, func(c *session.Change) error { return c.Rename(args.Title) })
}
