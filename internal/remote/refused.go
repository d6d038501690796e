package remote

import "rcd/internal/protocol"

// RefusedByRelay reports whether the relay has turned this machine away for good.
// A gate that the user or the administrator closed is not that.
func (s State) RefusedByRelay() bool {
	if s.Bridge.State != protocol.BridgeRefused {
		return false
	}
	gate := s.Bridge.Error.Gate
	return gate == gateDead || gate == gateCredential || gate == gateTerms
}
