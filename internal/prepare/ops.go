package prepare

import (
	"rcd/internal/protocol"
	"rcd/internal/server"
)

// Register adds the ops. They run in order, so that the last one which a client sent is the one that holds.
func (ps *Preparations) Register(s *server.Server) {
	server.Handle(s, protocol.Prepare, server.InOrder, ps.prepare)
	server.Handle(s, protocol.Unprepare, server.InOrder, ps.unprepare)
}

func (ps *Preparations) prepare(call *server.Call, args protocol.NewSessionArgs) (none protocol.None, _ error) {
	conn, err := call.Conn()
	if err != nil {
		return none, err
	}
	conn.OnClose("preparation", func() { ps.abandon(conn) })
	args.OpenPR = false // Start alone may arm that
	ps.ask(conn, args)
	return none, nil
}

func (ps *Preparations) unprepare(call *server.Call, _ protocol.None) (none protocol.None, _ error) {
	conn, err := call.Conn()
	if err == nil {
		ps.abandon(conn)
	}
	return none, err
}
