package panel

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"rcd/internal/protocol"
)

// pairRetry is long, since the daemon counts each refusal to pair.
const pairRetry = 30 * time.Second

// A renewal is the state of keeping a live pairing link on the screen.
type renewal struct {
	// pairAt is the earliest time to ask for another.
	pairAt    time.Time
	renewing  bool
	confirmed bool // the daemon has listed the link as unused
}

// checkPairing drops the pairing link if a new snapshot shows that it can no longer be used. A snapshot may be older
// than the link, so the link's absence from it proves nothing by itself.
func (p *panel) checkPairing(before protocol.Bridge, paired bool) {
	bridge := p.machine.Bridge
	moved := linkTarget(bridge) != linkTarget(before)
	if p.pairing == nil {
		if bridge.State != before.State || moved {
			p.pairAt = time.Time{}
		}
		return
	}
	unused := slices.Contains(p.machine.Pairings, p.pairing.ID)
	if !unused && (p.confirmed || paired) || moved || bridge.State == protocol.BridgeRefused {
		p.pairing = nil
	}
	p.confirmed = p.confirmed || unused
}

// linkTarget is the page and the relay that a pairing link names.
func linkTarget(bridge protocol.Bridge) [2]string {
	if len(bridge.Addresses) == 0 {
		return [2]string{bridge.URL}
	}
	return [2]string{bridge.URL, bridge.Addresses[0].URL}
}

// renewPairing gets a pairing link when there is no live one.
func (p *panel) renewPairing() tea.Cmd {
	if p.pairing != nil && !p.now.Before(p.pairing.Expires) {
		p.pairing = nil
	}
	if p.pairing != nil || p.renewing || !p.canPair() || p.now.Before(p.pairAt) {
		return nil
	}
	p.renewing = true
	asked, before := p.client, p.machine.Bridge
	return call(p, protocol.Pair, protocol.None{}, func(pairing protocol.Pairing, err error) tea.Cmd {
		p.renewing = false
		bridge := p.machine.Bridge
		if p.client != asked || linkTarget(bridge) != linkTarget(before) || bridge.State != before.State {
			return nil // the answer may be about a daemon or an address that has gone
		}
		if err == nil {
			p.code, err = encode(pairing.URL)
		}
		p.pairError, p.pairAt = err, p.now.Add(pairRetry)
		if err == nil {
			p.pairing, p.pairAt = &pairing, p.now.Add(time.Second)
			p.confirmed = slices.Contains(p.machine.Pairings, pairing.ID)
		}
		return nil
	})
}
