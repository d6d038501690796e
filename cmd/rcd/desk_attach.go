package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"rcd/internal/base/disk"
	"rcd/internal/client"
	"rcd/internal/desk/host"
	"rcd/internal/protocol"
	"rcd/internal/sessionhandle"
	"rcd/internal/term/console"
)

// deskOf returns the id of a session whose agent's own screen this terminal can take, or else "". It starts the daemon
// if such a screen has outlived the last one.
func (a *app) deskOf(ctx context.Context, name string) (id string, _ error) {
	if a.machine != "" || !console.Interactive(os.Stdin, os.Stdout) || !a.anyDeskRuns() {
		return "", nil
	}
	session, err := call(ctx, a, protocol.GetSession, protocol.SessionArgs{Session: name})
	if errors.Is(err, client.ErrNoDaemon) {
		if err := a.startDaemon(ctx); err != nil {
			return "", err
		}
		session, err = call(ctx, a, protocol.GetSession, protocol.SessionArgs{Session: name})
	}
	if err != nil || session.Desk == nil {
		return "", err
	}
	return session.ID, nil
}

func (a *app) anyDeskRuns() bool {
	dirs, _ := sessionhandle.Folders(a.paths.Runs()) // the daemon reports a folder that cannot be read
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return disk.Exists(filepath.Join(dir, host.SocketFile)) && sessionhandle.Held(dir)
	})
}
