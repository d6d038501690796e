package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"rcd/internal/client"
	"rcd/internal/plain"
	"rcd/internal/protocol"
	"rcd/internal/version"
)

// dial connects to the daemon that the command line names.
func (a *app) dial(ctx context.Context) (*client.Client, error) {
	if a.machine != "" {
		return a.dialMachine(ctx, a.machine)
	}
	c, err := client.Dial(ctx, a.paths.Socket())
	if errors.Is(err, client.ErrNoDaemon) {
		return nil, notRunning{protocol.Errorf(protocol.CodeUnavailable, "%v", err).
			Fix("start it with rcd run, or as a service with rcd install")}
	}
	if err == nil && c.Hello.Version != version.Version {
		fmt.Fprintf(os.Stderr, "rcd: the daemon is version %s and this command is %s; to switch without stopping an agent, run: rcd restart\n",
			plain.Line(c.Hello.Version), version.Version)
	}
	return c, err
}

// notRunning is client.ErrNoDaemon with a remedy.
type notRunning struct{ advice *protocol.Error }

func (e notRunning) Error() string   { return e.advice.Error() }
func (e notRunning) Unwrap() []error { return []error{e.advice, client.ErrNoDaemon} }

// call runs one command on a connection of its own.
func call[Args, Result any](ctx context.Context, a *app, op protocol.Op[Args, Result], args Args) (result Result, _ error) {
	c, err := a.dial(ctx)
	if err != nil {
		return result, err
	}
	defer c.Close()
	return client.Call(ctx, c, op, args)
}
