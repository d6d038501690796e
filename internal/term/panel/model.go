package panel

import (
	"fmt"
	"slices"

	"rcd/internal/base/plain"
	"rcd/internal/base/version"
	"rcd/internal/protocol"
)

// A model is what Watch has said on one connection.
type model struct {
	machine  protocol.Machine
	sessions []protocol.Session
	synced   bool
	// older is set if there are sessions besides these.
	older bool
}

// apply takes in a message and returns the devices that it shows to be newly paired.
func (m *model) apply(message *protocol.Message) (paired []protocol.Device) {
	switch {
	case message.Machine != nil:
		for _, device := range message.Machine.Devices {
			known := slices.ContainsFunc(m.machine.Devices, func(d protocol.Device) bool { return d.ID == device.ID })
			if m.synced && !known {
				paired = append(paired, device)
			}
		}
		m.machine = *message.Machine
	case message.Session != nil:
		i := slices.IndexFunc(m.sessions, func(s protocol.Session) bool { return s.ID == message.Session.ID })
		if i >= 0 {
			m.sessions[i] = *message.Session
		} else {
			m.sessions = append(m.sessions, *message.Session)
		}
		m.dropOldest()
	case message.Type == protocol.TypeRemoved:
		m.sessions = slices.DeleteFunc(m.sessions, func(s protocol.Session) bool { return s.ID == message.Removed })
	case message.Type == protocol.TypeSynced:
		m.synced, m.older = true, m.older || message.Synced != nil && !message.Synced.Older.IsZero()
	}
	return paired
}

// dropOldest bounds the ended sessions, which would otherwise gather for as long as the daemon runs.
func (m *model) dropOldest() {
	oldest, ended := -1, 0
	for i, s := range m.sessions {
		if s.State != protocol.Stopped && s.State != protocol.Failed {
			continue
		}
		ended++
		if oldest < 0 || s.Since.Before(m.sessions[oldest].Since) {
			oldest = i
		}
	}
	if ended > protocol.RecentSessions {
		m.sessions = slices.Delete(m.sessions, oldest, oldest+1)
		m.older = true
	}
}

// problems lists the daemon's problems, then those that its snapshot implies.
func problems(machine protocol.Machine) []protocol.Problem {
	all := slices.Clone(machine.Problems)
	if refusal := machine.Bridge.Error; refusal != nil && machine.Bridge.State != protocol.BridgeConnected {
		level := protocol.LevelError
		if machine.Bridge.State == protocol.BridgeConnecting {
			level = protocol.LevelWarning
		}
		all = slices.DeleteFunc(all, func(p protocol.Problem) bool {
			return p.Message == refusal.Message || p.Message == refusal.Error()
		})
		all = slices.Insert(all, 0, protocol.Problem{Level: level, Message: refusal.Error(), Remedy: refusal.Remedy})
	}
	if problem, unproved := addressProblem(machine.Bridge); unproved {
		all = slices.Insert(all, 0, problem)
	}
	all = append(all, keptProblems(machine.Bridge)...)
	// With --lan and no network, the daemon's own problem has the better remedy.
	noLAN := slices.ContainsFunc(all, func(p protocol.Problem) bool { return p.Code == "no-lan" })
	if machine.Bridge.LocalOnly && machine.Bridge.State != protocol.BridgeRefused && !noLAN {
		all = slices.Insert(all, 0, localOnly)
	}
	if machine.Version != version.Version {
		all = append(all, protocol.Problem{
			Level:   protocol.LevelWarning,
			Message: fmt.Sprintf("The daemon is version %s and this program is %s.", machine.Version, version.Version),
			Remedy:  "Run: rcd restart",
		})
	}
	return all
}

var localOnly = protocol.Problem{
	Level:   protocol.LevelWarning,
	Message: "A phone cannot reach this address; only this machine can.",
	Remedy:  "Run rcd reach with --tailscale, --funnel, --lan, --public-url or --relay.",
}

func linkState(bridge protocol.Bridge) string {
	// The daemon reaches its own relay long before a tunnel lets a phone do so.
	if bridge.State == protocol.BridgeConnected && bridge.URL == "" && len(bridge.Addresses) > 0 {
		return "has no address yet"
	}
	if bridge.State == protocol.BridgeConnected && bridge.Transport != "" {
		return plain.Line(fmt.Sprintf("%s (%s)", bridge.State, bridge.Transport))
	}
	return plain.Line(string(bridge.State))
}

func pairedNews(device protocol.Device) string {
	return fmt.Sprintf("Paired %s. Not yours? Run: rcd devices revoke %s",
		plain.Line(device.Name), plain.Line(device.ID))
}

func title(s protocol.Session) string {
	if s.Title == "" {
		return plain.Line(s.Slug)
	}
	return plain.Line(s.Title)
}
