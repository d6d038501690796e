package service

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"time"

	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/state/home"
)

const (
	startWithin = 45 * time.Second
	// linkWithin is how long to wait for a daemon that answers to reach its relay. The start succeeds either way.
	linkWithin = 5 * time.Second
	askEvery   = 20 * time.Millisecond
)

// Await returns the daemon's status once it answers and its link has settled,
// or the reason that it logged after logEnd for not starting.
func Await(ctx context.Context, paths home.Paths, logEnd int64) (protocol.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, startWithin)
	defer cancel()
	for tick := time.Tick(askEvery); ctx.Err() == nil; <-tick {
		status, err := askStatus(ctx, paths)
		settled := status.Bridge.State != protocol.BridgeConnecting || status.Now.Sub(status.Started) > linkWithin
		if err == nil && settled {
			return status, nil
		}
		if failure := StartFailure(paths, logEnd); err != nil && failure != nil {
			return status, failure
		}
	}
	return protocol.Status{}, protocol.Errorf(protocol.CodeUnavailable,
		"the service did not answer within %v", startWithin).
		Fix("see why with rcd logs, or by running rcd in a terminal")
}

func askStatus(ctx context.Context, paths home.Paths) (protocol.Status, error) {
	c, err := client.Dial(ctx, paths.Socket())
	if err != nil {
		return protocol.Status{}, err
	}
	defer c.Close()
	return client.Call(ctx, c, protocol.GetStatus, protocol.None{})
}

// LogEnd is the present length of the daemon's log.
func LogEnd(paths home.Paths) int64 {
	info, err := os.Stat(paths.Log())
	if err != nil {
		return 0
	}
	return info.Size()
}

// StartFailure returns the reason, if any, that a daemon logged after logEnd for not starting.
func StartFailure(paths home.Paths, logEnd int64) error {
	file, err := os.Open(paths.Log())
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	if logEnd <= LogEnd(paths) { // else it has been rotated
		_, _ = file.Seek(logEnd, io.SeekStart)
	}
	for lines := bufio.NewScanner(file); lines.Scan(); {
		var entry struct{ Msg, Error, Remedy string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "cannot start" {
			return protocol.Errorf(protocol.CodeFailed, "the daemon cannot start: %s", entry.Error).
				Fix("%s", entry.Remedy)
		}
	}
	return nil
}
