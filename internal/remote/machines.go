//go:build !noremote

package remote

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rcd/internal/bridge"
	"rcd/internal/channel"
	"rcd/internal/config"
	"rcd/internal/home"
	"rcd/internal/identity"
	"rcd/internal/protocol"
	"rcd/internal/statefile"
	"rcd/internal/transport"
	"rcd/internal/wire"
)

const (
	machinesVersion = 1
	// dialWithin covers both transports' attempts and the handshake.
	dialWithin = 30 * time.Second
)

// machines are those that this command line is a device of, by lower-case name.
type machines struct {
	Version  int                `json:"version"`
	Machines map[string]machine `json:"machines"`
}

type machine struct {
	Relay string            `json:"relay"`
	Key   ed25519.PublicKey `json:"key"`
}

func machinesFile(paths home.Paths) string { return filepath.Join(paths.State, "machines.json") }

func loadMachines(paths home.Paths) (map[string]machine, error) {
	var file machines
	if err := statefile.ReadJSON(machinesFile(paths), machinesVersion, &file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, protocol.Errorf(protocol.CodeStorage, "%v", err).Fix("restore the file, or delete it and run rcd connect again")
	}
	if file.Machines == nil {
		return map[string]machine{}, nil
	}
	return file.Machines, nil
}

func updateMachines(paths home.Paths, change func(map[string]machine) error) error {
	if err := os.MkdirAll(paths.State, 0o700); err != nil {
		return err
	}
	lock, err := statefile.Lock(machinesFile(paths) + ".lock")
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	known, err := loadMachines(paths)
	if err != nil {
		return err
	}
	if err := change(known); err != nil {
		return err
	}
	return statefile.WriteJSON(machinesFile(paths), machines{machinesVersion, known})
}

func findMachine(known map[string]machine, name string) (machine, error) {
	if m, ok := known[strings.ToLower(name)]; ok {
		return m, nil
	}
	missing := protocol.Errorf(protocol.CodeNotFound, "no paired machine is called %q", name)
	if len(known) > 0 {
		return machine{}, missing.Fix("use one of: %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	return machine{}, missing.Fix("run rcd pair --url on that machine, and give the link to rcd connect --name NAME here")
}

// Connect pairs this command line with the machine that made link, and stores it under name.
func Connect(ctx context.Context, paths home.Paths, name, link string) error {
	invitation, err := channel.ParseInvitation(link)
	if err != nil {
		return protocol.Errorf(protocol.CodeInvalid, "%v", err).Fix("give the whole output of rcd pair --url, run on the other machine")
	}
	m := machine{invitation.Relay, invitation.Machine}
	return updateMachines(paths, func(known map[string]machine) error {
		if old, taken := known[strings.ToLower(name)]; taken && !old.Key.Equal(m.Key) {
			return protocol.Errorf(protocol.CodeConflict, "another machine is already called %q", name).
				Fix("choose another name, or free this one with rcd connect --forget --name NAME")
		}
		conn, err := m.dial(ctx, paths, invitation.Secret)
		if err != nil {
			return err
		}
		known[strings.ToLower(name)] = m
		return conn.Close()
	})
}

// Forget drops a machine's name. The machine lists this device until it revokes it.
func Forget(paths home.Paths, name string) error {
	return updateMachines(paths, func(known map[string]machine) error {
		_, err := findMachine(known, name)
		delete(known, strings.ToLower(name))
		return err
	})
}

// Dial opens a channel to the machine that Connect stored under name.
func Dial(ctx context.Context, paths home.Paths, name string) (io.ReadWriteCloser, error) {
	known, err := loadMachines(paths)
	if err != nil {
		return nil, err
	}
	m, err := findMachine(known, name)
	if err != nil {
		return nil, err
	}
	return m.dial(ctx, paths, nil)
}

// dial uses this state folder's own key as the device's, which is how a machine
// knows itself when asked to pair.
func (m machine) dial(ctx context.Context, paths home.Paths, secret []byte) (io.ReadWriteCloser, error) {
	settings, err := config.Load(paths.ConfigFile())
	if err != nil {
		return nil, err
	}
	self, err := identity.Load(paths.Identity())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialWithin)
	defer cancel()
	pipe, err := bridge.DialDevice(ctx, transport.Options{URL: m.Relay, Kind: transport.Kind(settings.Transport)}, wire.MachineID(m.Key))
	if err != nil {
		return nil, m.explain(err)
	}
	host, _ := os.Hostname()
	conn, err := channel.Device{Key: self.Key, Name: "rcd on " + host}.Dial(ctx, pipe, m.Key, secret)
	if err != nil {
		return nil, m.explain(err)
	}
	return explained{conn, m}, nil
}

// explained words the end of a channel as a failure to open one is worded.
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

// explain uses CodeUnavailable for all that another try may cure.
func (m machine) explain(err error) *protocol.Error {
	if refusal, ok := errors.AsType[channel.Refusal](err); ok {
		message, remedy := refusal.Explain()
		return protocol.Errorf(protocol.CodeForbidden, "%s", message).Fix("%s", remedy)
	}
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok && refusal.Final() {
		return protocol.Errorf(protocol.CodeForbidden, "%s says: %s", m.Relay, refusal.Message).Fix("%s", refusal.Remedy)
	}
	if errors.As(err, new(bridge.OfflineError)) || errors.Is(err, channel.ErrSilent) {
		return protocol.Errorf(protocol.CodeUnavailable, "%v", err).Fix("check that it is awake and that rcd runs there")
	}
	return protocol.Errorf(protocol.CodeUnavailable, "no connection through the relay %s: %v", m.Relay, err).
		Fix("check this computer's network, and that the relay runs")
}
