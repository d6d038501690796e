//go:build !noremote

package remote

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"go.uber.org/zap"

	"rcd/internal/protocol"
	"rcd/internal/state/statefile"
)

const (
	// A token is dead after deadAfter refusals, and is then tried once in deadRetry.
	deadAfter = 3
	deadRetry = time.Hour

	refusalsVersion = 1
	maxRefusals     = 32
)

// refusals records the tokens that relays have refused, for every later process.
type refusals struct {
	Version int            `json:"version"`
	Tokens  []refusedToken `json:"tokens"` // oldest first
	Owner   tokenOwner     `json:"owner,omitzero"`
}

// A tokenOwner is the relay that last accepted a token.
type tokenOwner struct {
	Relay       string `json:"relay"`
	Fingerprint string `json:"fingerprint"`
	// Saved is the time of the token's file, in nanoseconds. To save that again is to mean it for another relay.
	Saved int64 `json:"saved"`
}

type refusedToken struct {
	Relay       string    `json:"relay"`
	Fingerprint string    `json:"fingerprint"`
	Count       int       `json:"count"`
	Last        time.Time `json:"last"`
}

func (l *Link) refusalsFile() string {
	return filepath.Join(l.options.Paths.State, "refused-tokens.json")
}

// loadRefusals returns the refusals of all other tokens, and separately those of t.
func (r *runner) loadRefusals(t token) (refusals, refusedToken, error) {
	sum := sha256.Sum256([]byte(r.options.Identity.ID() + t.secret))
	entry := refusedToken{Relay: r.relay, Fingerprint: hex.EncodeToString(sum[:8])}
	record := refusals{Version: refusalsVersion}
	if err := statefile.ReadJSON(r.refusalsFile(), refusalsVersion, &record); err != nil &&
		!errors.Is(err, fs.ErrNotExist) {
		return record, entry, err
	}
	record.Tokens = slices.DeleteFunc(record.Tokens, func(e refusedToken) bool {
		mine := e.Relay == entry.Relay && e.Fingerprint == entry.Fingerprint
		if mine {
			entry = e
		}
		return mine
	})
	return record, entry, nil
}

// recordAnswer counts a refusal of t, or forgets its refusals once it is accepted.
// Only the daemon writes the record, and there is one at a time.
func (r *runner) recordAnswer(t token, accepted bool) {
	record, entry, err := r.loadRefusals(t)
	owner := record.Owner
	if accepted && t != (token{}) && !r.superseded.Load() {
		record.Owner = tokenOwner{r.relay, entry.Fingerprint, t.saved}
	}
	if err != nil || (accepted && entry.Count == 0 && record.Owner == owner) {
		return // deadGate reports a record that cannot be read
	}
	if !accepted {
		entry.Count, entry.Last = entry.Count+1, time.Now().UTC()
		record.Tokens = append(record.Tokens[max(0, len(record.Tokens)+1-maxRefusals):], entry)
	}
	if err := statefile.WriteJSON(r.refusalsFile(), record); err != nil {
		r.options.Counters.Inc("token_refusals_unsaved")
		r.options.Log.Error("store the relay's answer to the token", zap.Error(err))
	}
}

// ownerGate keeps one relay's token from the next, when only the address has been changed.
func (r *runner) ownerGate(t token) *protocol.Error {
	record, entry, _ := r.loadRefusals(t) // deadGate reports a record that cannot be read
	owner := record.Owner
	if r.relay == "" || owner.Relay == r.relay || owner.Fingerprint != entry.Fingerprint || owner.Saved != t.saved {
		return nil
	}
	return protocol.GateErrorf(gateCredential, "the token from %s is that of %s, so it was not sent to %s",
		t.source, owner.Relay, r.relay).Fix("save this relay's token in %s, even if it is the same", r.tokenFile())
}

// deadGate refuses a token that is dead and not yet due for its hourly try.
func (r *runner) deadGate(t token) (dead bool, _ *protocol.Error) {
	if t == (token{}) {
		return false, nil
	}
	_, entry, err := r.loadRefusals(t)
	if err != nil {
		return false, protocol.GateErrorf(gateDead, "%v", err).Fix("delete %s", r.refusalsFile())
	}
	dead = entry.Count >= deadAfter
	if !dead || time.Since(entry.Last).Abs() >= deadRetry {
		return dead, nil
	}
	return true, protocol.GateErrorf(gateDead, "%s refused the token from %s %d times, so the next try is at %s",
		entry.Relay, t.source, entry.Count,
		entry.Last.Add(deadRetry).Local().Format("15:04")).Fix("%s", r.tokenRemedy())
}
