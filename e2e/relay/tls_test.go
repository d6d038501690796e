package relay

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/internal/protocol"
	"rcd/internal/relay/wire"
)

// writeCertificate puts a new self-signed fullchain.pem and privkey.pem in host's folder, for the IP of address.
func writeCertificate(host *harness.Machine, address string) (certificate string) {
	ip, _, _ := strings.Cut(address, ":")
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Check(host.T, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(ip)}}
	template.Subject.CommonName = rand.Text()
	public, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Check(host.T, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	harness.Check(host.T, err)
	certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public}))
	host.WriteFile(host.Dir+"/fullchain.pem", certificate)
	host.WriteFile(host.Dir+"/privkey.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return certificate
}

func trusting(certificate string) *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(certificate))
	return &http.Client{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
	}
}

func healthy(client *http.Client, url string) bool {
	status, _ := network.Get(client, url+wire.PathHealth)
	return status == http.StatusOK
}

// trustingMachine is a computer whose only root is certificate.
func trustingMachine(t *testing.T, certificate string) *harness.Machine {
	m := harness.New(t)
	m.WriteFile(m.Dir+"/root.pem", certificate)
	m.Env["SSL_CERT_FILE"], m.Env["RCD_RELAY_TOKEN"] = m.Dir+"/root.pem", network.Token
	return m
}

// driveOverTLS starts a daemon on the relay at url, and drives it from another computer on the same transport.
func driveOverTLS(t *testing.T, url, certificate, transport string) *harness.Machine {
	t.Helper()
	m, laptop := trustingMachine(t, certificate), trustingMachine(t, certificate)
	m.Start("--relay", url, "--transport", transport)
	expect.Equal(t, "the transport", m.AwaitBridge(protocol.BridgeConnected).Transport, transport)
	laptop.Configure(fmt.Sprintf("transport = %q", transport))
	expect.Equal(t, "pairing's exit code", network.Connect(laptop, "desk", m.Run("pair", "--url")).Code, 0)
	driveFrom(laptop, m)
	return m
}

func TestRelayServesCertificateFilesAndReloadsThem(t *testing.T) {
	t.Parallel()
	r := network.NewRelay(t)
	r.URL = "https://" + r.Address
	host := r.Host
	first := writeCertificate(host, r.Address)
	host.WriteFile(host.Dir+"/fullchain.pem", "\ufeff"+strings.ReplaceAll(first, "\n", "\r\n"))
	r.Start("--tls-cert", host.Dir+"/fullchain.pem", "--tls-key", host.Dir+"/privkey.pem")
	m := driveOverTLS(t, r.URL, first, "ws")
	since := m.Status().Bridge.Since

	host.WriteFile(host.Dir+"/privkey.pem", "half written")
	harness.Check(t, r.Cmd.Process.Signal(syscall.SIGHUP))
	harness.Eventually(t, "a complaint", func() bool {
		return strings.Contains(host.Output(), "keeping the old certificate")
	})
	harness.Eventually(t, "the old certificate", func() bool { return healthy(trusting(first), r.URL) })

	second := writeCertificate(host, r.Address)
	harness.Check(t, r.Cmd.Process.Signal(syscall.SIGHUP))
	harness.Eventually(t, "the new certificate", func() bool { return healthy(trusting(second), r.URL) })
	expect.Equal(t, "the link's start", m.Status().Bridge.Since, since)
}

// Pebble is Let's Encrypt's test CA. It really dials the relay to check its claim to the name.
func TestSoakRelayGetsAndKeepsItsOwnCertificate(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	const url = "https://localhost:5001"
	pebble, ca, caAddress := relayServer(t, "pebble"), harness.New(t), network.Address()
	caCertificate := writeCertificate(ca, caAddress)
	ca.WriteFile(ca.Dir+"/pebble.json",
		fmt.Sprintf(`{"pebble": {"listenAddress": %q, "managementListenAddress": %q, "tlsPort": 5001,
		"certificate": "../fullchain.pem", "privateKey": "../privkey.pem", "keyAlgorithm": "ecdsa"}}`,
			caAddress, network.WithPort(caAddress, 15000)))
	ca.Env["PEBBLE_VA_NOSLEEP"], ca.Env["PEBBLE_WFE_NONCEREJECT"] = "1", "0"
	stopCA := startServer(ca, ca.Program(pebble, "-config", ca.Dir+"/pebble.json"))
	var root string
	harness.Eventually(t, "the CA", func() bool {
		_, root = network.Get(trusting(caCertificate), "https://"+network.WithPort(caAddress, 15000)+"/roots/0")
		return strings.Contains(root, "CERTIFICATE") && network.Listens(caAddress)
	})

	host := trustingMachine(t, caCertificate)
	start := func() (stop func()) {
		stop = startServer(host, host.Command("relay", "--listen", "5001", "--domain", "LocalHost",
			"--acme-ca", "https://"+caAddress+"/dir", "--acme-email", "me@example.com"))
		harness.Eventually(t, "a certificate from the CA", func() bool { return healthy(trusting(root), url) })
		return stop
	}
	stop := start()
	driveOverTLS(t, url, root, "sse")
	accounts, _ := filepath.Glob(host.Paths.State + "/certificates/acme/*/users/me@example.com")
	expect.Equal(t, "accounts made for the contact", len(accounts), 1)
	stopCA()
	stop()
	start()
}
