// Package tailnet runs real Tailscale on a private tailnet, with its test control server.
package tailnet

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/network"
)

// DeskName is the name in the tailnet of the machine that runs rcd.
const DeskName = "desk.tail1234.ts.net"

// A Tailnet is Tailscale's test control server.
type Tailnet struct {
	t *testing.T
	// Programs is the folder of tailscale and tailscaled.
	Programs string
	url      string
}

// New starts the control server. It skips the test unless RCD_TAILSCALE names the folder of the built programs.
func New(t *testing.T) *Tailnet {
	t.Helper()
	n := &Tailnet{t: t, Programs: os.Getenv("RCD_TAILSCALE")}
	if n.Programs == "" {
		t.Skip("make tailscale and make soak build Tailscale, and run this")
	}
	control := harness.New(t).Program(filepath.Join(n.Programs, "tailnet"))
	output, err := control.StdoutPipe()
	harness.Check(t, err)
	harness.Background(t, control)
	line, err := bufio.NewReader(output).ReadString('\n')
	harness.Check(t, err)
	n.url = strings.TrimSpace(line)
	return n
}

// A Node is a real tailscaled, with a network stack of its own that is entered through Proxy.
type Node struct {
	*Tailnet
	Host          *harness.Machine
	Socket, Proxy string
	// Kill ends tailscaled, until the next Start.
	Kill func()
	name string
}

// NewNode starts a node that is logged out.
func (n *Tailnet) NewNode(name string) *Node {
	n.t.Helper()
	host := harness.New(n.t)
	host.Env["TS_NO_LOGS_NO_SUPPORT"] = "true"
	host.Env["TS_ASSUME_NETWORK_UP_FOR_TEST"] = "true" // there is only loopback
	host.Env["SSL_CERT_FILE"] = certify(host, name+".tail1234.ts.net")
	d := &Node{Tailnet: n, Host: host, name: name, Socket: host.Dir + "/tailscaled.sock", Proxy: network.Address()}
	d.Start()
	return d
}

// certify puts a self-signed certificate where tailscaled keeps those of Let's Encrypt, and returns its path.
func certify(host *harness.Machine, domain string) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Check(host.T, err)
	template := &x509.Certificate{
		DNSNames: []string{domain}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 3, 0),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Check(host.T, err)
	private, err := x509.MarshalECPrivateKey(key)
	harness.Check(host.T, err)
	stem := filepath.Join(host.Home, "certs", domain)
	host.WriteFile(stem+".crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	host.WriteFile(stem+".key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})))
	return stem + ".crt"
}

// Start starts tailscaled, and waits until it answers.
func (d *Node) Start() {
	d.t.Helper()
	d.Kill = harness.Background(d.t,
		d.Host.Program(filepath.Join(d.Programs, "tailscaled"), "--tun=userspace-networking",
			"--statedir="+d.Host.Home, "--socket="+d.Socket, "--outbound-http-proxy-listen="+d.Proxy))
	harness.Eventually(d.t, "tailscaled to answer", func() bool { return d.Try("status", "--json").Code == 0 })
}

// Try runs tailscale, whatever its exit code.
func (d *Node) Try(args ...string) harness.Result {
	args = append([]string{"--socket=" + d.Socket}, args...)
	return d.Host.Finish(d.Host.Program(filepath.Join(d.Programs, "tailscale"), args...))
}

// Run runs tailscale, which must succeed, and returns its output.
func (d *Node) Run(args ...string) string {
	d.t.Helper()
	result := d.Try(args...)
	if result.Code != 0 {
		d.t.Fatalf("tailscale %v: %s", args, result.Stderr)
	}
	return result.Stdout
}

// LogIn joins the tailnet.
func (d *Node) LogIn() {
	d.t.Helper()
	d.Run("up", "--login-server="+d.url, "--hostname="+d.name, "--timeout=1m")
}

// Grant does what the admin console does, and waits until the node knows.
func (d *Node) Grant(capabilities ...string) {
	d.t.Helper()
	query := url.Values{"to": {d.name}, "can": capabilities}
	response, err := http.Post(d.url+"/grant?"+query.Encode(), "", nil)
	harness.Check(d.t, err)
	harness.Check(d.t, response.Body.Close())
	for _, capability := range capabilities {
		harness.Eventually(d.t, "the node to get "+capability, func() bool {
			return strings.Contains(d.Run("status", "--json", "--peers=false"), fmt.Sprintf("%q:", capability))
		})
	}
}

// Routes returns the routes of Serve and Funnel, as JSON.
func (d *Node) Routes() string { return d.Run("serve", "status", "--json") }

// AwaitRoutes waits until Routes gives a text.
func (d *Node) AwaitRoutes(want string) {
	d.t.Helper()
	harness.Eventually(d.t, "the routes to be "+want, func() bool { return d.Routes() == want })
}

// Machine returns the account of a user of this node. Its tailscale is a wrapper that stays the parent of the real
// program, so a crash of rcd leaves that running, as it always does on macOS.
func (d *Node) Machine() *harness.Machine {
	m := harness.New(d.t)
	m.WriteProgram("tailscale", fmt.Sprintf("#!/bin/sh\n%s/tailscale --socket=%s \"$@\"\nexit\n", d.Programs, d.Socket))
	m.Env["HTTPS_PROXY"] = "http://" + d.Proxy
	m.Env["SSL_CERT_FILE"] = d.Host.Env["SSL_CERT_FILE"]
	return m
}

// ReadyDesk starts the node named DeskName, logged in and allowed HTTPS and Funnel.
func (n *Tailnet) ReadyDesk() *Node {
	n.t.Helper()
	desk := n.NewNode("desk")
	desk.LogIn()
	desk.Grant("https", "funnel")
	return desk
}
