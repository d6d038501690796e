package harness

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"
)

// Serve serves HTTP on loopback until the test ends, and returns the address.
//
// Requests end with the test. Closing their connections would not do: an agent that is still running connects again,
// and the server would wait for that request for ever.
func Serve(t testing.TB, handler http.Handler) (url string) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.BaseContext = func(net.Listener) context.Context { return t.Context() }
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

// Background starts a server, and returns a function that kills it. That happens at the end of the test too.
func Background(t testing.TB, cmd *exec.Cmd) (kill func()) {
	t.Helper()
	Check(t, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(kill)
	return kill
}
