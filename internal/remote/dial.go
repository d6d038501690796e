//go:build !noremote

package remote

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"os"
	"time"

	"rcd/internal/bridge"
	"rcd/internal/protocol"
	"rcd/internal/relay/wire"
	"rcd/internal/remote/channel"
	"rcd/internal/remote/transport"
	"rcd/internal/state/config"
	"rcd/internal/state/home"
)

// dialWithin covers both transports' attempts and the handshake.
const dialWithin = 30 * time.Second

// Dial opens a channel to the machine that Connect stored under name.
func Dial(ctx context.Context, paths home.Paths, name string) (io.ReadWriteCloser, error) {
	kind, err := transportKind(paths)
	if err != nil {
		return nil, err
	}
	known, err := loadMachines(paths)
	if err != nil {
		return nil, err
	}
	m, err := findMachine(known, name)
	if err != nil {
		return nil, err
	}
	conn, err := m.dial(ctx, kind, nil)
	if err != nil {
		return nil, m.explain(err)
	}
	return explained{conn, m}, nil
}

func transportKind(paths home.Paths) (transport.Kind, error) {
	settings, err := config.Load(paths.ConfigFile())
	return transport.Kind(settings.Transport), err
}

// dial pairs first if it is given a link's secret.
func (m machine) dial(ctx context.Context, kind transport.Kind, secret []byte) (*channel.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialWithin)
	defer cancel()
	pipe, err := bridge.DialDevice(ctx, transport.Options{URL: m.Relay, Kind: kind}, wire.MachineID(m.Key))
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	return channel.Device{Key: ed25519.NewKeyFromSeed(m.Seed), Name: "rcd on " + host}.Dial(ctx, pipe, m.Key, secret)
}

// explained is a channel whose refusals come with the same message and remedy as a failed dial.
type explained struct {
	*channel.Conn
	machine machine
}

func (e explained) Read(p []byte) (int, error) {
	n, err := e.Conn.Read(p)
	if errors.As(err, new(channel.Refusal)) {
		err = e.machine.explain(err)
	}
	return n, err
}

// explain gives err a message and a remedy. The code is CodeUnavailable if another try may work.
func (m machine) explain(err error) *protocol.Error {
	if refusal, ok := errors.AsType[channel.Refusal](err); ok {
		message, remedy := refusal.Explain()
		return protocol.Errorf(protocol.CodeForbidden, "%s", message).Fix("%s", remedy)
	}
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok && refusal.Final() {
		return protocol.Errorf(protocol.CodeForbidden, "%s says: %s", m.Relay, refusal.Message).
			Fix("%s", refusal.Remedy)
	}
	if errors.As(err, new(bridge.OfflineError)) || errors.Is(err, channel.ErrSilent) {
		return protocol.Errorf(protocol.CodeUnavailable, "%v", err).
			Fix("check that it is awake and that rcd runs there")
	}
	return protocol.Errorf(protocol.CodeUnavailable, "no connection through %s: %v", m.Relay, err).
		Fix("check this computer's network, that rcd runs on the machine, and any tunnel or relay between them")
}
