// Package policy reads the limits that an administrator sets for every user of
// a computer.
package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"rcd/internal/protocol"
	"rcd/internal/state/config"
)

// Path has no override, or a user could point it away.
const Path = "/etc/rcd/policy.toml"

// Embedded stands for the embedded relay in the list of relays, however it is reached.
const Embedded = "embedded"

// embeddedKinds stand for the embedded relay too, each reached in one way.
var embeddedKinds = []config.Kind{
	config.KindLocal, config.KindLAN, config.KindTailscale, config.KindFunnel, config.KindTunnel,
}

const (
	version = 1
	gate    = "policy"
)

// A Policy limits what rcd may do. A list that is absent allows everything, and
// an empty one nothing. The zero Policy allows no remote control.
type Policy struct {
	Version int       `toml:"version"`
	Remote  bool      `toml:"remote"`
	Relays  *[]string `toml:"relays"`
	Agents  *[]string `toml:"agents"`
	Modes   *[]string `toml:"modes"`
	// Terminal says whether people may run commands through rcd. See AllowTerminal for what its absence means.
	Terminal *bool `toml:"terminal"`
	// Confined has every new session confined, and lets no other run.
	Confined bool `toml:"confined"`
}

// Load reads the policy. Without a file everything is allowed. A file that
// cannot be understood gives an error and a Policy that allows nothing.
func Load() (Policy, error) { return load(Path) }

func load(path string) (Policy, error) {
	p := Policy{Version: version, Remote: true}
	err := config.Decode(path, &p)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	if err == nil {
		if err = p.normalize(); err == nil {
			return p, nil
		}
		err = fmt.Errorf("%s: %w", path, err)
	}
	none := &[]string{}
	return Policy{Relays: none, Agents: none, Modes: none},
		protocol.GateErrorf(gate, "%v", err).Fix("ask your administrator to correct %s", path)
}

func (p *Policy) normalize() error {
	if p.Version > version {
		return fmt.Errorf("version %d is for a newer rcd; this one reads version %d", p.Version, version)
	}
	return errors.Join(
		rewrite(p.Agents, func(name string) (string, error) { return name, nil }),
		rewrite(p.Modes, func(mode string) (string, error) {
			known := []protocol.Mode{protocol.ModeWorktree, protocol.ModeSameDir, protocol.ModeSingleSession}
			if !slices.Contains(known, protocol.Mode(mode)) {
				return "", fmt.Errorf("modes: %q is not worktree, same-dir or single-session", mode)
			}
			return mode, nil
		}),
		rewrite(p.Relays, func(relay string) (string, error) {
			if relay == Embedded || slices.Contains(embeddedKinds, config.Kind(relay)) {
				return relay, nil
			}
			return config.Origin("relays", relay)
		}),
	)
}

func rewrite(list *[]string, spell func(string) (string, error)) (err error) {
	for i := 0; list != nil && i < len(*list) && err == nil; i++ {
		(*list)[i], err = spell(strings.ToLower(strings.TrimSpace((*list)[i])))
	}
	return err
}

// AllowWay refuses remote control through a way that the policy does not list.
func (p Policy) AllowWay(way config.Way) error {
	if !p.Remote {
		return protocol.GateErrorf(gate, "%s forbids remote control", Path).
			Fix("use rcd from this computer's terminal, or ask your administrator")
	}
	if way.Kind == config.KindRelay || p.Relays == nil {
		return allow(p.Relays, "relay", way.URL)
	}
	byKind := slices.ContainsFunc(embeddedKinds, func(kind config.Kind) bool {
		return slices.Contains(*p.Relays, string(kind))
	})
	switch {
	case !byKind || slices.Contains(*p.Relays, Embedded):
		return allow(p.Relays, "relay", Embedded)
	case way.Kind == config.KindLocal: // every other kind answers on loopback too
		return nil
	}
	return allow(p.Relays, "reach", string(way.Kind))
}

// AllowAgent refuses an agent that the policy does not list.
func (p Policy) AllowAgent(name string) error { return allow(p.Agents, "agent", name) }

// AllowMode refuses a workspace mode that the policy does not list.
func (p Policy) AllowMode(mode protocol.Mode) error { return allow(p.Modes, "mode", string(mode)) }

// AllowUnconfined refuses a session that is not confined, if the policy requires that.
func (p Policy) AllowUnconfined() error {
	if p.Confined {
		return protocol.GateErrorf(gate, "%s allows only confined sessions", Path).
			Fix("start one with: rcd new --confined").Offer(protocol.StepNewSession)
	}
	return nil
}

// AllowTerminal refuses the commands that people run through rcd. A command could start any agent in any folder, so a
// policy that limits those has to allow commands by name.
func (p Policy) AllowTerminal() error {
	switch {
	case p.Terminal != nil && !*p.Terminal:
		return protocol.GateErrorf(gate, "%s forbids running commands through rcd", Path).Fix("ask your administrator")
	case p.Terminal == nil && (p.Agents != nil || p.Modes != nil):
		return protocol.GateErrorf(gate, "%s limits agents or modes, which turns off running commands", Path).
			Fix("ask your administrator to add terminal = true")
	}
	return nil
}

func allow(list *[]string, kind, name string) error {
	if list == nil || slices.Contains(*list, name) {
		return nil
	}
	refusal := protocol.GateErrorf(gate, "%s does not allow the %s %q", Path, kind, name)
	if len(*list) == 0 {
		return refusal.Fix("ask your administrator")
	}
	return refusal.Fix("use one of: %s; or ask your administrator", strings.Join(*list, ", "))
}
