package main

import (
	"context"

	"rcd/internal/client"
	"rcd/internal/protocol"
)

func (a *app) dialMachine(_ context.Context, name string) (*client.Client, error) {
	return nil, protocol.Errorf(protocol.CodeNotFound, "no machine is named %q", name)
}
