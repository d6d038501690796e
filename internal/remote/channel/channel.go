// Package channel is the end-to-end encrypted stream between a machine and one
// device, and the machine's record of who may open one.
//
// A channel runs over a Pipe, whose frames anyone may read, change or drop:
//
//	device  → version, mode, pairing id (when pairing), Noise message 1
//	machine → 0, Noise message 2; or one byte that refuses in the clear
//	device  → hello record
//	machine → hello record, or a close record that refuses
//
// Message 1 can be replayed, so it carries nothing, and nothing changes on the
// machine until the device's hello has decrypted. docs/wire.md has the rest.
package channel

import (
	"context"
	"crypto/ed25519"
	"crypto/sha512"
	"errors"
	"time"

	"filippo.io/edwards25519"
	"github.com/flynn/noise"
)

// A Pipe carries whole frames, in order while all is well.
type Pipe interface {
	Send(ctx context.Context, frame []byte) error
	Receive(ctx context.Context) ([]byte, error)
	Close()
}

// Phones cache old clients, so none of these values is ever reused.
const (
	version = 1

	modePair    = 1 // Noise IKpsk1
	modeConnect = 2 // Noise IK
	modeKnock   = 3 // no handshake; only asks whether a machine is there

	answerAccepted = 0
	answerVersion  = 1
	answerNoLink   = 2 // the pairing id is unknown
	answerHere     = 3

	recordData   = 1 // bytes of the stream
	recordCredit = 2 // uint32: window that the reader has freed
	recordPing   = 3
	recordPong   = 4
	recordClose  = 5 // a Refusal, or nothing for an ordinary end
	recordHello  = 6 // the sender's name
	recordWiden  = 7 // the reader takes wideWindow from now on

	maxChunk = 16 << 10
	// window bounds what one direction has in flight.
	window = 256 << 10
	// wideWindow is for a download: a window allows only its own size in each round trip. It is half of what a relay
	// holds for one channel.
	wideWindow = 512 << 10
	// recordCost is charged on top of a data record's length, so that the window
	// also bounds the number of records.
	recordCost = 64
)

// handshakeTimeout bounds the four opening frames.
const handshakeTimeout = 10 * time.Second

// ErrBadFrame means that a frame was changed, repeated, dropped or moved, or
// broke the format. The channel ends there.
var ErrBadFrame = errors.New("a frame failed authentication")

func handshake(header []byte, config noise.Config) (*noise.HandshakeState, error) {
	config.CipherSuite = noise.NewCipherSuite(noise.DH25519, noise.CipherChaChaPoly, noise.HashSHA256)
	config.Pattern = noise.HandshakeIK
	config.Prologue = append([]byte("rcd channel"), header...)
	if config.PresharedKey != nil {
		config.PresharedKeyPlacement = 1
	}
	return noise.NewHandshakeState(config)
}

// staticKey maps a signing key to X25519 (RFC 7748, section 4.1). One public key
// then gives both a machine's id and its Noise key, which keeps the QR code small.
func staticKey(key ed25519.PrivateKey) (noise.DHKey, error) {
	scalar := sha512.Sum512(key.Seed())
	public, err := staticPublic(key.Public().(ed25519.PublicKey))
	return noise.DHKey{Private: scalar[:32], Public: public}, err
}

func staticPublic(key ed25519.PublicKey) ([]byte, error) {
	point, err := new(edwards25519.Point).SetBytes(key)
	if err != nil {
		return nil, err
	}
	return point.BytesMontgomery(), nil
}
