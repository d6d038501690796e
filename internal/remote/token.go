//go:build !noremote

package remote

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"rcd/internal/plain"
	"rcd/internal/protocol"
	"rcd/internal/statefile"
)

const (
	tokenVariable = "RCD_RELAY_TOKEN"
	maxToken      = 4096

	deadAfter = 3
	deadRetry = time.Hour

	refusalsVersion = 1
	maxRefusals     = 32
)

// A token admits a machine to a relay. The embedded relay takes the zero token.
type token struct{ secret, source string }

func (l *Link) tokenFile() string {
	path := l.options.Config.TokenFile
	if path == "" {
		path = "relay.token"
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if !filepath.IsAbs(path) {
		return filepath.Join(l.options.Paths.Config, path)
	}
	return path
}

func (l *Link) tokenRemedy() string {
	return "put the relay's token in " + l.tokenFile() + "; rcd picks it up without a restart"
}

// readToken prefers the file to the environment, since only the file can be
// corrected while the daemon runs.
func (l *Link) readToken() (token, *protocol.Error) {
	if l.options.Config.Relay == "" {
		return token{}, nil
	}
	t := token{source: l.tokenFile()}
	text, err := plain.ReadFile(t.source)
	if errors.Is(err, fs.ErrNotExist) && l.options.Config.TokenFile == "" {
		text, err, t.source = []byte(os.Getenv(tokenVariable)), nil, tokenVariable
	}
	t.secret = strings.TrimSpace(string(text))
	var refusal *protocol.Error
	switch {
	case err != nil:
		refusal = protocol.GateErrorf(gateCredential, "the relay's token cannot be read: %v", err)
	case t.secret == "":
		refusal = protocol.GateErrorf(gateCredential, "%s needs a token, and %s holds none", l.options.Config.Relay, t.source)
	case len(t.secret) > maxToken || strings.ContainsFunc(t.secret, func(r rune) bool { return r < ' ' || r == 0x7f }):
		refusal = protocol.GateErrorf(gateCredential, "%s must hold the token alone, on one line of at most %d bytes", t.source, maxToken)
	default:
		return t, nil
	}
	return token{}, refusal.Fix("%s", l.tokenRemedy())
}

// refusals records the tokens that relays have refused, for every later process.
type refusals struct {
	Version int            `json:"version"`
	Tokens  []refusedToken `json:"tokens"` // oldest first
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

// loadRefusals returns the record less t's entry, and that entry.
func (l *Link) loadRefusals(t token) (refusals, refusedToken, error) {
	sum := sha256.Sum256([]byte(l.options.Identity.ID() + t.secret))
	entry := refusedToken{Relay: l.options.Config.Relay, Fingerprint: hex.EncodeToString(sum[:8])}
	record := refusals{Version: refusalsVersion}
	if err := statefile.ReadJSON(l.refusalsFile(), refusalsVersion, &record); err != nil && !errors.Is(err, fs.ErrNotExist) {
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
func (l *Link) recordAnswer(t token, accepted bool) {
	record, entry, err := l.loadRefusals(t)
	if err != nil || (accepted && entry.Count == 0) {
		return // deadGate reports a record that cannot be read
	}
	if !accepted {
		entry.Count, entry.Last = entry.Count+1, time.Now().UTC()
		record.Tokens = append(record.Tokens[max(0, len(record.Tokens)+1-maxRefusals):], entry)
	}
	if err := statefile.WriteJSON(l.refusalsFile(), record); err != nil {
		l.options.Counters.Inc("token_refusals_unsaved")
		l.options.Log.Error("store the relay's answer to the token", zap.Error(err))
	}
}

// deadGate refuses a token that is dead and not yet due for its hourly try.
func (l *Link) deadGate(t token) (dead bool, _ *protocol.Error) {
	if t == (token{}) {
		return false, nil
	}
	_, entry, err := l.loadRefusals(t)
	if err != nil {
		return false, protocol.GateErrorf(gateDead, "%v", err).Fix("delete %s", l.refusalsFile())
	}
	dead = entry.Count >= deadAfter
	if !dead || time.Since(entry.Last).Abs() >= deadRetry {
		return dead, nil
	}
	return true, protocol.GateErrorf(gateDead, "%s refused the token from %s %d times, so the next try is at %s",
		entry.Relay, t.source, entry.Count, entry.Last.Add(deadRetry).Local().Format("15:04")).Fix("%s", l.tokenRemedy())
}
