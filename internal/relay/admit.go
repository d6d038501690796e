package relay

import (
	"slices"
	"time"

	"golang.org/x/mod/semver"

	"rcd/internal/relay/wire"
)

// admit answers p's first frame.
func (s *Server) admit(p *peer, f wire.Frame) {
	hello, refusal := s.judge(p, f) // checks a signature, so not under the lock
	s.mu.Lock()
	defer s.mu.Unlock()
	if refusal == nil && hello.Role == wire.RoleDevice && s.crowdsLocked(p.client, hello.Machine) {
		refusal = refuseBusy(wire.ReasonConnections)
	}
	if refusal != nil || p.ended {
		s.endLocked(p, refusal)
		return
	}
	s.quotas.give(p.client, handshakes, 1)
	p.role, p.machine, p.heard = hello.Role, hello.Machine, time.Now()
	p.first = hello.First
	p.expireIn(silentAfter)
	s.sendLocked(p, wire.Control(wire.TypeWelcome, wire.Terms{
		Protocol:     wire.Protocol,
		Enabled:      !s.config.Disabled,
		MinVersion:   s.config.MinVersion,
		LeaseSeconds: int32(s.config.Lease / time.Second),
		PassesFirst:  true,
	}))
	if p.role == wire.RoleMachine {
		s.linkMachineLocked(p)
	} else {
		s.linkDeviceLocked(p)
	}
}

// judge checks the credential and then the terms, in the order of the daemon's gates.
func (s *Server) judge(p *peer, f wire.Frame) (wire.Hello, *wire.Refusal) {
	hello, err := wire.Parse[wire.Hello](f)
	switch {
	case f.Type != wire.TypeHello || err != nil:
		return hello, refuseInput(wire.ErrMalformed)
	case hello.Protocol != wire.Protocol:
		return hello, wire.Refuse(wire.CodeProtocol, wire.ReasonProtocol,
			"the relay speaks protocol %d and this client speaks %d", wire.Protocol, hello.Protocol).
			Fix("update whichever is older")
	case !wire.IsMachineID(hello.Machine) || (hello.Role != wire.RoleMachine && hello.Role != wire.RoleDevice):
		return hello, refuseInput(wire.ErrMalformed)
	case len(hello.First) > wire.MaxFirst || (len(hello.First) > 0 && hello.Role != wire.RoleDevice):
		return hello, wire.Refuse(wire.CodeProtocol, wire.ReasonMalformed,
			"only a device's hello may hold a first message, of at most %d bytes", wire.MaxFirst).
			Fix("send it as data, once the channel is open")
	case s.config.Machine != "" && hello.Machine != s.config.Machine:
		return hello, wire.Refuse(wire.CodeForbidden, wire.ReasonMachine,
			"this relay is embedded in another machine's rcd and serves only that one").
			Fix("pair again from that machine, or use a relay started with rcd relay")
	}
	if hello.Role == wire.RoleMachine {
		if refusal := s.judgeCredential(p, hello); refusal != nil {
			return hello, refusal
		}
	}
	return hello, s.judgeTerms(hello)
}

func (s *Server) judgeCredential(p *peer, hello wire.Hello) *wire.Refusal {
	switch {
	case p.guest != "":
		return s.refuseOrigin()
	case s.config.Machine == "" && !p.hasToken:
		return refuseToken()
	case !slices.Contains(s.config.Origins, hello.Origin):
		return wire.Refuse(wire.CodeForbidden, wire.ReasonAddress,
			"the address that this machine dialled is not one of the relay's own").
			Fix("dial the relay's public address, or start the relay with --public-url set to this one")
	case !hello.Verify(p.nonce[:]):
		return wire.Refuse(wire.CodeUnauthorized, wire.ReasonSignature,
			"the machine's signature does not match the relay's challenge").
			Fix("check that nothing between the machine and the relay replays or changes frames")
	}
	return nil
}

func (s *Server) judgeTerms(hello wire.Hello) *wire.Refusal {
	isApp := hello.Role == wire.RoleDevice && hello.Version == ""
	switch {
	case s.config.Disabled:
		return wire.Refuse(wire.CodeForbidden, wire.ReasonDisabled, "the relay's operator has switched it off").
			Fix("ask the operator, or use another relay")
	case s.config.MinVersion != "" && !isApp && semver.Compare("v"+hello.Version, "v"+s.config.MinVersion) < 0:
		return wire.Refuse(wire.CodeForbidden, wire.ReasonVersion, "the relay needs rcd %s or newer",
			s.config.MinVersion).
			Fix("update rcd")
	}
	return nil
}

// crowdsLocked reports whether c already has its share of a machine's channels.
func (s *Server) crowdsLocked(c client, machine string) bool {
	n := 0
	for device := range s.devices[machine] {
		if device.client == c {
			n++
		}
	}
	return n >= maxClientChannels
}
