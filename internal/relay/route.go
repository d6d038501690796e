package relay

import (
	"time"

	"rcd/internal/relay/wire"
)

// receive handles a frame from p. A peer's frames come one at a time.
func (s *Server) receive(p *peer, f wire.Frame) {
	s.mu.Lock()
	if p.role == "" && !p.ended && f.Type != wire.TypeBye {
		s.mu.Unlock()
		s.admit(p, f)
		return
	}
	defer s.mu.Unlock()
	if p.ended {
		return
	}
	p.heard = time.Now()
	p.expireIn(silentAfter)
	isMachine := p.role == wire.RoleMachine
	if isMachine && p.heard.Sub(p.renewed) >= renewEvery {
		s.renewLocked(p)
	}
	switch {
	case f.Type == wire.TypeBye:
		s.endLocked(p, nil)
	case f.Type == wire.TypePing:
		s.sendLocked(p, wire.Frame{Type: wire.TypePong})
	case f.Type == wire.TypeData && !isMachine && p.channel != 0:
		s.fromDeviceLocked(p, f.Payload)
	case f.Type == wire.TypeData && isMachine:
		if device, open := p.channels[f.Channel]; open {
			s.postLocked(device, envelope{kind: kindData, from: s.addressOf(p), channel: f.Channel, payload: f.Payload})
		} else {
			s.config.Counters.Inc("relay_frames_stale") // it crossed the channel's Close
		}
	case f.Type == wire.TypeClose && isMachine:
		s.closeChannelLocked(p, f.Channel, wire.ReasonChannelClosed)
	default:
		s.endLocked(p, refuseInput(wire.ErrMalformed))
	}
	s.shedLocked()
}

func (s *Server) fromDeviceLocked(p *peer, payload []byte) {
	if !p.answered {
		p.unasked += len(payload) + frameCost
		if p.unasked > maxUnasked {
			s.endLocked(p, refuseBusy(wire.ReasonBacklog))
			return
		}
	}
	s.postLocked(p.far, envelope{kind: kindData, from: s.addressOf(p), channel: p.channel, payload: payload})
}

// passFirstLocked sends on the message that came in a device's hello, as if it had just come as Data.
func (s *Server) passFirstLocked(p *peer) {
	first := p.first
	p.first = nil
	if len(first) > 0 {
		s.fromDeviceLocked(p, first)
	}
}

func (s *Server) addressOf(p *peer) address { return address{s.node, p.id} }

func (s *Server) linkMachineLocked(p *peer) {
	s.replaceLocked(p.machine)
	s.machines[p.machine] = p
	s.renewLocked(p)
	s.postLocked(address{node: Everyone}, envelope{kind: kindArrived, from: s.addressOf(p), payload: []byte(p.machine)})
}

// replaceLocked ends a machine's earlier connection, which is usually half-open.
func (s *Server) replaceLocked(machine string) {
	if old := s.machines[machine]; old != nil {
		replaced := wire.Refuse(wire.CodeEnded, wire.ReasonReplaced, "another connection signed in as this machine").
			Fix("if it keeps happening, two computers share one copy of machine.key")
		s.endLocked(old, replaced)
	}
}

func (s *Server) linkDeviceLocked(p *peer) {
	if s.devices[p.machine] == nil {
		s.devices[p.machine] = map[*peer]struct{}{}
	}
	s.devices[p.machine][p] = struct{}{}
	if s.machines[p.machine] != nil {
		s.seekLocked(p, s.node)
	} else {
		s.findLocked(p)
	}
}

func (s *Server) seekLocked(device *peer, node Node) {
	s.postLocked(address{node: node},
		envelope{kind: kindSeek, from: s.addressOf(device), payload: []byte(device.machine)})
}

// unlinkLocked takes an ended peer out of routing and tells the far ends.
func (s *Server) unlinkLocked(p *peer) {
	switch p.role {
	case wire.RoleMachine:
		delete(s.machines, p.machine)
		s.leaveLocked(p)
		for channel := range p.channels {
			s.closeChannelLocked(p, channel, wire.ReasonMachineLeft)
		}
	case wire.RoleDevice:
		delete(s.devices[p.machine], p)
		if len(s.devices[p.machine]) == 0 {
			delete(s.devices, p.machine)
		}
		if p.channel != 0 {
			s.postLocked(p.far, envelope{kind: kindClosed, from: s.addressOf(p), channel: p.channel})
		}
	}
}

// closeChannelLocked forgets one of a machine's channels and tells the device.
func (s *Server) closeChannelLocked(machine *peer, channel uint32, why wire.Reason) {
	if device, open := machine.channels[channel]; open {
		delete(machine.channels, channel)
		s.postLocked(device,
			envelope{kind: kindClosed, from: s.addressOf(machine), channel: channel, payload: []byte(why)})
	}
}

// postLocked sends e to a peer or a node, here or elsewhere.
func (s *Server) postLocked(to address, e envelope) {
	e.to = to.peer
	if to.node != s.node && s.config.Cluster != nil {
		s.config.Cluster.Send(to.node, e.encode())
	}
	if to.node == s.node || to.node == Everyone {
		s.deliverLocked(e)
	}
}

func (s *Server) deliverLocked(e envelope) {
	switch e.kind {
	case kindArrived:
		s.arrivedLocked(e)
	case kindSeek:
		s.openChannelLocked(e)
	case kindOpened, kindData, kindClosed:
		p := s.peers[e.to]
		taken := p != nil && !p.ended && (s.toMachineLocked(p, e) || s.toDeviceLocked(p, e))
		if !taken && e.kind != kindClosed {
			s.config.Counters.Inc("relay_frames_stale")
			s.postLocked(e.from, envelope{kind: kindClosed, from: address{s.node, e.to}, channel: e.channel})
		}
	case kindBeat:
	}
}

// arrivedLocked gives a machine's new connection the devices that wait for it,
// and ends what belonged to an earlier one.
func (s *Server) arrivedLocked(e envelope) {
	machine := string(e.payload)
	if e.from.node != s.node {
		s.replaceLocked(machine)
	}
	for device := range s.devices[machine] {
		if device.channel == 0 {
			s.seekLocked(device, e.from.node)
		} else if device.far != e.from {
			s.endLocked(device, refuseChannel(wire.ReasonMachineLeft))
		}
	}
}

func (s *Server) openChannelLocked(seek envelope) {
	machine := s.machines[string(seek.payload)]
	if machine == nil {
		return
	}
	for _, device := range machine.channels {
		if device == seek.from {
			return // sought twice, because it arrived as the machine did
		}
	}
	reply := envelope{kind: kindClosed, from: s.addressOf(machine), payload: []byte(wire.ReasonConnections)}
	if len(machine.channels) == maxChannels || machine.lastChannel+1 == 0 {
		s.postLocked(seek.from, reply)
		return
	}
	if machine.channels == nil {
		machine.channels = map[uint32]address{}
	}
	machine.lastChannel++
	reply.kind, reply.channel, reply.payload = kindOpened, machine.lastChannel, nil
	machine.channels[reply.channel] = seek.from
	open := wire.Frame{Type: wire.TypeOpen, Channel: reply.channel}
	if device := s.peers[seek.from.peer]; device != nil && seek.from.node == s.node {
		open.Payload = []byte(device.guest)
	}
	s.sendLocked(machine, open)
	s.postLocked(seek.from, reply)
}

// toMachineLocked delivers e if p is a machine with that channel.
func (s *Server) toMachineLocked(p *peer, e envelope) bool {
	if device, open := p.channels[e.channel]; !open || device != e.from {
		return false
	}
	if e.kind != kindData {
		delete(p.channels, e.channel)
	} else if s.offerLocked(p, wire.Frame{Type: wire.TypeData, Channel: e.channel, Payload: e.payload}, e.channel) {
		s.tallyLocked(e)
		return true
	} else {
		// The device pays for its flood, not the machine or its other devices.
		s.closeChannelLocked(p, e.channel, wire.ReasonBacklog)
	}
	s.sendLocked(p, wire.Frame{Type: wire.TypeClose, Channel: e.channel})
	return true
}

// toDeviceLocked delivers e if p is a device that waits, or has that channel.
func (s *Server) toDeviceLocked(p *peer, e envelope) bool {
	waiting := p.role == wire.RoleDevice && p.channel == 0
	joined := p.channel != 0 && p.channel == e.channel && p.far == e.from
	switch {
	case e.kind == kindOpened && waiting:
		p.far, p.channel = e.from, e.channel
		s.passFirstLocked(p)
		s.sendLocked(p, wire.Frame{Type: wire.TypeOpen})
	case e.kind == kindData && joined:
		p.answered = true
		s.tallyLocked(e)
		s.sendLocked(p, wire.Frame{Type: wire.TypeData, Payload: e.payload})
	case e.kind == kindClosed && (waiting || joined):
		p.channel = 0
		s.endLocked(p, refuseChannel(wire.Reason(e.payload)))
	default:
		return false
	}
	return true
}

func (s *Server) tallyLocked(e envelope) {
	s.traffic.frames++
	s.traffic.bytes += uint64(len(e.payload))
}
