package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/sys/unix"

	"rcd/internal/base/plain"
	"rcd/internal/relay/wire"
)

// newClient gives a connection a pool of its own that ends with it, so that a
// redial after sleep never picks up a dead socket.
func newClient(life context.Context, o Options) *http.Client {
	pool := &http.Transport{
		DialContext:            o.Dial,
		DisableCompression:     true,
		MaxResponseHeaderBytes: 64 << 10,
		TLSHandshakeTimeout:    dialWithin,
	}
	if o.Dial == nil {
		proxy := httpproxy.FromEnvironment().ProxyFunc()
		pool.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
		pool.DialContext = (&net.Dialer{Timeout: dialWithin, Control: limitUnsent}).DialContext
	}
	context.AfterFunc(life, pool.CloseIdleConnections)
	return &http.Client{
		Transport: pool,
		// A redirect is a captive portal's, and must not be handed the token.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// maxUnsent is how much the kernel may hold that it has not put on the network yet.
const maxUnsent = 16 << 10

// limitUnsent keeps a backlog in the queue, where channels take turns. The kernel would otherwise
// accept megabytes, and send them in the order that they came.
func limitUnsent(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		// A kernel without the option still carries everything, and each channel still paces itself.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent)
	})
}

// maxRefusal bounds how much of a stranger's page is read, and of a relay's text is shown.
const maxRefusal = 1024

// unexpected explains a response that is not the one asked for.
func unexpected(resp *http.Response) error {
	var refusal wire.Refusal
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxRefusal)).Decode(&refusal); err == nil && refusal.Relay > 0 {
		return inert(refusal)
	}
	return fmt.Errorf(
		"the answer (HTTP %d) is not rcd's: a proxy or a sign-in page is in the way, or the address is wrong",
		resp.StatusCode)
}

// inert makes the texts of a relay's refusal safe to print, since a relay is not trusted.
func inert(r wire.Refusal) *wire.Refusal {
	r.Reason = wire.Reason(plain.Short(string(r.Reason), maxRefusal))
	r.Message, r.Remedy = plain.Short(r.Message, maxRefusal), plain.Short(r.Remedy, maxRefusal)
	return &r
}

// innermost drops the layers of "failed to" above a request's real error.
func innermost(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

// lost makes the error for a connection that worked and was then cut.
func lost(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection was cut")
	}
	return fmt.Errorf("the connection was cut: %w", err)
}
