// Package hub is a GitHub Enterprise server for the real gh and git to talk to. It answers as GitHub's REST manual
// describes, with its paging and rate limits, and knows the few GraphQL operations that gh itself sends.
package hub

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rcd/e2e/harness"
)

// The one repository, and the people who know it. Anyone else is a stranger.
const (
	Name   = "acme/app"
	Self   = "me"
	Writer = "wendy"
	// Reader is a member of the organisation who may only read.
	Reader = "rita"
)

const dummyToken = "dummy-token"

// hubs numbers the loopback addresses. gh takes no port in a host's name, so each server needs an address of its own.
var hubs atomic.Uint32

// A Hub serves one repository, which is the origin of its Machine's Repo.
type Hub struct {
	// URL is the repository's page, and Bare its folder.
	URL, Bare string
	m         *harness.Machine
	host      string

	mu       sync.Mutex
	issues   []*issue
	runs     map[string][]run // by commit
	statuses map[string][]object
	lastID   int64
	requests []string
	// left is what remains of the rate limit.
	left  int
	traps map[string]func()
}

// New starts a server, and points the Machine's gh and git at it. Call it before the daemon starts.
func New(m *harness.Machine) *Hub {
	m.T.Helper()
	n := hubs.Add(1)
	h := &Hub{
		m: m, host: fmt.Sprintf("127.77.%d.%d", n/250, n%250+1), Bare: m.Dir + "/hub/" + Name + ".git", left: hourly,
		runs: map[string][]run{}, statuses: map[string][]object{}, traps: map[string]func(){},
	}
	h.URL = "https://" + h.host + "/" + Name
	listener, err := net.Listen("tcp", h.host+":443")
	harness.Check(m.T, err)
	server := &httptest.Server{
		Listener: listener, TLS: &tls.Config{Certificates: []tls.Certificate{h.certificate(m.Dir + "/hub.pem")}},
		Config: &http.Server{Handler: h.handler(), ErrorLog: log.New(io.Discard, "", 0)},
	}
	server.StartTLS()
	m.T.Cleanup(server.Close)

	m.Link("gh", harness.NeedProgram(m.T, "gh"))
	maps.Copy(m.Env, map[string]string{
		"GH_HOST": h.host, "GH_ENTERPRISE_TOKEN": dummyToken, "GH_TELEMETRY": "false",
		"SSL_CERT_FILE": m.Dir + "/hub.pem", "SSL_CERT_DIR": m.Dir + "/none", "GIT_SSL_CAINFO": m.Dir + "/hub.pem",
		"GIT_SSL_CAPATH": m.Env["TMPDIR"],
	})
	m.Shell(m.Repo, fmt.Sprintf(`git clone -q --bare --config http.receivepack=true . %s; git remote add origin %s.git
		git update-ref refs/remotes/origin/main main; git branch -qu origin/main`, h.Bare, h.URL))
	return h
}

func (h *Hub) certificate(path string) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Check(h.m.T, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: h.host}, IPAddresses: []net.IP{net.ParseIP(h.host)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	harness.Check(h.m.T, err)
	h.m.WriteFile(path, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

// handler works each answer out before it springs any trap, so that a trap finds the request's effect done.
func (h *Hub) handler() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("/api/", h.api())
	routes.HandleFunc("GET /logs/{job}", h.serveLog)
	routes.Handle("/", &cgi.Handler{
		Path: h.m.Bin + "/git", Args: []string{"http-backend"}, Dir: h.m.Dir, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + h.m.Dir + "/hub", "GIT_HTTP_EXPORT_ALL=1", "PATH=" + h.m.Bin},
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		routes.ServeHTTP(answer, r)
		h.note(r.Method + " " + r.URL.RequestURI() + answer.Header().Get(operationHeader))()
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
}

// note lists a request, and returns the trap that it springs.
func (h *Hub) note(request string) (trap func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.requests = append(h.requests, request)
	for part, trap := range h.traps {
		if strings.Contains(request, part) {
			delete(h.traps, part)
			return trap
		}
	}
	return func() {}
}

// KillAt runs cause, and kills the daemon when the next request with part in it has had its effect, but no answer.
func (h *Hub) KillAt(part string, cause func()) {
	h.m.T.Helper()
	reached, killed := make(chan struct{}), make(chan struct{})
	defer close(killed)
	h.After(part, func() {
		close(reached)
		<-killed
	})
	cause()
	harness.Receive(h.m.T, "a request with "+part, reached)
	h.m.Kill()
}

// After runs do once, when the next request with part in it has had its effect, but no answer.
func (h *Hub) After(part string, do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.traps[part] = do
}

// Requests counts those so far whose method, address or GraphQL operation has part in it.
func (h *Hub) Requests(part string) (n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, request := range h.requests {
		if strings.Contains(request, part) {
			n++
		}
	}
	return n
}

// Exhaust uses up the rate limit for an hour.
func (h *Hub) Exhaust() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.left = 0
}

// Tip returns the commit that a ref of the repository is at, or "".
func (h *Hub) Tip(ref string) string {
	out, _ := h.m.Program("git", "-C", h.Bare, "rev-parse", "--verify", "--quiet", ref).Output()
	return strings.TrimSpace(string(out))
}

// Push is someone else's commit on top of the ref from, which ends up in the ref to. files are pairs of path and text.
func (h *Hub) Push(from, to string, files ...string) {
	h.m.T.Helper()
	dir := h.m.Dir + "/elsewhere"
	h.m.Shell(h.m.Dir, fmt.Sprintf("rm -rf %s; git init -q %[1]s; git -C %[1]s pull -q %s %s", dir, h.Bare, from))
	h.m.CommitFiles(dir, files...)
	h.m.Git(dir, "push", "-q", h.Bare, "HEAD:"+to)
}
