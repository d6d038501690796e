package gateway

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

const connectPatience = 30 * time.Second

var errPrivate = errors.New("a private address, which a confined session reaches only if config.toml lists the host")

// isPublic also refuses the machine's own addresses, public or not, since its ports are the host's.
func isPublic(address netip.Addr) bool {
	network := "tcp6"
	if address.Is4() {
		network = "tcp4"
	}
	if ssrf.New().Safe(network, netip.AddrPortFrom(address, 443).String(), nil) != nil {
		return false
	}
	own, err := net.InterfaceAddrs()
	return err == nil && !slices.ContainsFunc(own, func(a net.Addr) bool {
		prefix, _ := netip.ParsePrefix(a.String())
		return prefix.Addr() == address
	})
}

// A dialer connects to hosts that have been allowed, directly or through the machine's own proxy.
type dialer struct{ private bool }

// dial checks the address that it really connects to, so a name that changes its answer gains nothing.
func (d dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	direct := net.Dialer{Timeout: connectPatience}
	if !d.private && !isUpstream(address) {
		direct.Control = func(_, resolved string, _ syscall.RawConn) error {
			if to, err := netip.ParseAddrPort(resolved); err != nil || !isPublic(to.Addr().Unmap()) {
				return errPrivate
			}
			return nil
		}
	}
	return direct.DialContext(ctx, network, address)
}

// upstream returns the machine's proxy for a request, if it has one. That proxy resolves the name, so this can refuse
// only a name which the machine itself finds to be private.
func (d dialer) upstream(r *http.Request) (*url.URL, error) {
	proxy, err := http.ProxyFromEnvironment(r)
	if proxy == nil && !d.private && isUpstream(addressOf(r.URL)) {
		return nil, errPrivate
	}
	if proxy == nil || d.private {
		return proxy, err
	}
	addresses, _ := net.DefaultResolver.LookupNetIP(r.Context(), "ip", r.URL.Hostname()) // it may have no DNS
	if slices.ContainsFunc(addresses, func(a netip.Addr) bool { return !isPublic(a.Unmap()) }) {
		return nil, errPrivate
	}
	return proxy, nil
}

func isUpstream(address string) bool {
	return slices.ContainsFunc([]string{"http", "https"}, func(scheme string) bool {
		proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: scheme, Host: "any.invalid"}})
		return proxy != nil && addressOf(proxy) == address
	})
}

func addressOf(link *url.URL) string {
	usual := map[string]string{"http": "80", "https": "443"}[link.Scheme]
	return net.JoinHostPort(link.Hostname(), cmp.Or(link.Port(), usual))
}

// tunnel returns a connection to address, which has a port.
func (d dialer) tunnel(ctx context.Context, address string) (net.Conn, error) {
	request := &http.Request{URL: &url.URL{Scheme: "https", Host: address}}
	proxy, err := d.upstream(request.WithContext(ctx))
	switch {
	case err != nil:
		return nil, err
	case proxy == nil:
		return d.dial(ctx, "tcp", address)
	case proxy.Scheme != "http" && proxy.Scheme != "https":
		return nil, fmt.Errorf("the machine's proxy speaks %s, and rcd needs one that speaks HTTP", proxy.Scheme)
	}
	conn, err := d.dial(ctx, "tcp", addressOf(proxy))
	if err != nil {
		return nil, err
	}
	if proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname()})
	}
	if err := connectThrough(conn, proxy.User, address); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func connectThrough(proxy net.Conn, user *url.Userinfo, address string) error {
	_ = proxy.SetDeadline(time.Now().Add(connectPatience))
	defer func() { _ = proxy.SetDeadline(time.Time{}) }()
	connect := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{},
	}
	if user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		connect.Header.Set("Proxy-Authorization", "Basic "+login)
	}
	if err := connect.Write(proxy); err != nil {
		return err
	}
	// A byte at a time, so that nothing of the tunnel is read with the answer. Its body is the tunnel.
	answer, err := http.ReadResponse(bufio.NewReader(byteReader{proxy}), connect) //nolint:bodyclose // see above
	if err == nil && answer.StatusCode != http.StatusOK {
		return fmt.Errorf("the machine's proxy answered %s", answer.Status)
	}
	return err
}

type byteReader struct{ net.Conn }

func (r byteReader) Read(p []byte) (int, error) { return r.Conn.Read(p[:min(1, len(p))]) }
