package wire

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
)

// NonceLen is the length of a challenge.
const NonceLen = 32

// MaxFirst bounds Hello.First, which a relay holds for as long as the machine is away.
const MaxFirst = 256

// A Role is the part that a client plays.
type Role string

// The roles.
const (
	RoleMachine Role = "machine"
	RoleDevice  Role = "device"
)

// A Hello answers the challenge.
type Hello struct {
	Protocol int  `json:"protocol"`
	Role     Role `json:"role"`
	// Version is that of the rcd binary. The app sends none.
	Version string `json:"version,omitempty"`
	// Machine is the id of the machine that speaks, or that a device wants.
	Machine string `json:"machine"`
	// First is a device's first Data, sent ahead to save the round trip of waiting for Open. A relay whose
	// Terms lack PassesFirst has ignored it.
	First []byte `json:"first,omitempty"`

	// A machine proves its id with these. The signature covers Origin, so a
	// relay cannot pass another's challenge on and sign in there.
	Origin    string `json:"origin,omitempty"`
	Key       []byte `json:"key,omitempty"`
	Signature []byte `json:"signature,omitempty"`
}

// Sign makes h the hello of the machine that owns key, for the relay at origin.
func (h *Hello) Sign(key ed25519.PrivateKey, origin string, nonce []byte) {
	h.Key = key.Public().(ed25519.PublicKey)
	h.Machine = MachineID(h.Key)
	h.Origin = origin
	h.Signature = ed25519.Sign(key, statement(origin, nonce))
}

// Verify reports whether h's machine signed nonce for h.Origin.
func (h *Hello) Verify(nonce []byte) bool {
	return len(h.Key) == ed25519.PublicKeySize && h.Machine == MachineID(h.Key) &&
		ed25519.Verify(h.Key, statement(h.Origin, nonce), h.Signature)
}

func statement(origin string, nonce []byte) []byte {
	return fmt.Appendf(nil, "rcd relay challenge %d\n%s\n%x", Protocol, origin, nonce)
}

const machineIDBytes = 16

// MachineID is the name under which the owner of key is found.
func MachineID(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:machineIDBytes])
}

// IsMachineID reports whether s is spelled as MachineID spells.
func IsMachineID(s string) bool {
	b, err := hex.DecodeString(s)
	return err == nil && len(b) == machineIDBytes && hex.EncodeToString(b) == s
}

const (
	// DefaultLease covers a commute or a long meeting.
	DefaultLease = 4 * time.Hour
	// MinLease leaves a machine time to reboot.
	MinLease = 5 * time.Minute
)

// Terms are what a relay announces about itself.
type Terms struct {
	Protocol int `json:"protocol"`
	// Enabled is the operator's switch. A relay that is off admits nobody.
	Enabled bool `json:"enabled"`
	// MinVersion is the oldest rcd that the relay admits, if it has a minimum.
	MinVersion string `json:"min_version,omitempty"`
	// LeaseSeconds is how long the relay remembers an absent machine.
	LeaseSeconds int32 `json:"lease_seconds"`
	// PassesFirst says that the relay gives Hello.First to the machine as soon as the channel opens.
	PassesFirst bool `json:"passes_first,omitempty"`
}

// Lease is the announced lease, and never under MinLease.
func (t Terms) Lease() time.Duration {
	return max(MinLease, time.Duration(t.LeaseSeconds)*time.Second)
}
