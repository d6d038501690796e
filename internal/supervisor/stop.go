package supervisor

import (
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
)

func stop(call *server.Call, s *runner, _ protocol.SessionArgs) (protocol.None, error) {
	s.d.pointer.Drop(s.id)
	defer s.HaltJob()
	awaitPreviews := s.d.previews.EndSession(s.id)
	defer awaitPreviews()
	awaitExecs := s.d.execs.EndSession(s.id)
	defer awaitExecs()
	awaitShells := s.d.shells.EndSession(s.id)
	defer awaitShells()
	return protocol.None{}, s.stop(session.StopAsked, call.ID)
}

// stop returns when every process of the session has ended. It works even if nothing can be recorded.
// command is the id of the command that asks for it, if one does.
func (s *runner) stop(reason session.StopReason, command string) error {
	s.mu.Lock()
	handle, ended := s.handle, s.ended
	s.orderStopLocked(reason, command)
	s.mu.Unlock()
	if handle == nil {
		return nil
	}
	handle.AwaitStop(s.d.Config.StopGrace.Duration)
	select {
	case <-ended:
	case <-s.d.life.Life.Done():
	}
	if exit := handle.Status().Exit; exit != nil && exit.Survivors > 0 {
		return protocol.Errorf(protocol.CodeFailed, "%d of the session's processes could not be killed",
			exit.Survivors).
			Fix("they belong to another user or are stuck in the kernel; find them with ps")
	}
	return nil
}

// orderStopLocked begins a stop. The command's receipt is stored now and not at the end, so that a repeat of it
// cannot stop a run which was resumed since.
func (s *runner) orderStopLocked(reason session.StopReason, command string) {
	if r := s.Record(); r.Run == nil && !r.WantsRun() && !r.Checking() && !r.Publishing() {
		return
	}
	var farewell []byte
	_ = s.changeLocked(func(c *session.Change) {
		c.Answer(command, protocol.None{})
		farewell = c.OrderStop(reason)
	})
	s.stopHolderLocked(farewell)
}

// stopHolderLocked tells the holder, once, to give the agent farewell and end it.
func (s *runner) stopHolderLocked(farewell []byte) {
	if s.handle != nil && !s.stopping {
		s.stopping = true
		s.handle.Stop(farewell)
	}
}
