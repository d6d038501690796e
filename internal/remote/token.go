//go:build !noremote

package remote

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/relay/wire"
)

// A token admits a machine to a relay. The embedded relay takes the zero token.
type token struct {
	secret, source string
	// saved is the time of its file, in nanoseconds.
	saved int64
}

func (l *Link) tokenFile() string { return l.options.Paths.RelayToken(l.options.Config.TokenFile) }

func (r *runner) tokenRemedy() string {
	return "put the relay's token in " + r.tokenFile() + "; rcd picks it up without a restart"
}

// readToken prefers the file to the environment, since only the file can be
// corrected while the daemon runs.
func (r *runner) readToken() (token, *protocol.Error) {
	if r.relay == "" {
		return token{}, nil
	}
	t := token{source: r.tokenFile()}
	text, err := plain.ReadFile(t.source)
	if errors.Is(err, fs.ErrNotExist) && r.options.Config.TokenFile == "" {
		text, err, t.source = []byte(os.Getenv(wire.TokenVariable)), nil, wire.TokenVariable
	}
	if info, err := os.Stat(r.tokenFile()); err == nil {
		t.saved = info.ModTime().UnixNano()
	}
	t.secret = strings.TrimSpace(string(text))
	var refusal *protocol.Error
	switch {
	case err != nil:
		refusal = protocol.GateErrorf(gateCredential, "the relay's token cannot be read: %v", err)
	case t.secret == "":
		refusal = protocol.GateErrorf(gateCredential, "%s needs a token, and %s holds none", r.relay,
			t.source)
	case !wire.IsToken(t.secret):
		refusal = protocol.GateErrorf(gateCredential, "%s must hold the token alone, on one line of at most %d bytes",
			t.source, wire.MaxToken)
	default:
		return t, nil
	}
	return token{}, refusal.Fix("%s", r.tokenRemedy())
}

// ownToken is readToken, but never gives one relay the token of another.
func (r *runner) ownToken() (token, *protocol.Error) {
	switch {
	case !r.superseded.Load():
		t, refusal := r.readToken()
		if refusal == nil {
			refusal = r.ownerGate(t)
		}
		return t, refusal
	case r.offered.secret == "":
		return token{}, protocol.GateErrorf(gateCredential, "the token in %s is now another relay's", r.tokenFile()).
			Fix("close this address with: rcd reach close %s", r.relay).Offer(protocol.StepAtMachine)
	}
	return r.offered, nil
}
