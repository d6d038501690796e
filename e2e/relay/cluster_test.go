package relay

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	natsclient "github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/internal/bridge"
	"rcd/internal/protocol"
	"rcd/internal/relay/wire"
	"rcd/internal/remote/transport"
)

// balancer prefers the first node for a machine's connection and the second for
// a device's, and sends each one's POSTs to the node that lacks its session.
const balancer = `
	upstream first { server %[1]s max_fails=0; server %[2]s backup; }
	upstream second { server %[2]s max_fails=0; server %[1]s backup; }
	map "$request_method $http_authorization" $node { default second; "~^GET Bearer" first; "POST " first; }
	server { listen %[3]s; location / {
		proxy_pass http://$node; proxy_http_version 1.1;
		proxy_set_header Host $host; proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;
	} }`

func startNATS(host *harness.Machine, program, address string, flags ...string) (stop func()) {
	host.T.Helper()
	ip, port, _ := strings.Cut(address, ":")
	readyBefore := strings.Count(host.Output(), "Server is ready")
	stop = startServer(host, host.Program(program, append(flags, "--addr", ip, "--port", port)...))
	harness.Eventually(host.T, "NATS", func() bool {
		return strings.Count(host.Output(), "Server is ready") > readyBefore
	})
	return stop
}

// writeNATSAccount writes a server's configuration that admits one user, and that user's credentials.
func writeNATSAccount(host *harness.Machine) (configuration, credentials string) {
	t, encode := host.T, base64.RawURLEncoding.EncodeToString
	issue := func(issuer, subject nkeys.KeyPair, claims string) (id, jwt string) {
		issuerID, _ := issuer.PublicKey()
		id, _ = subject.PublicKey()
		jwt = encode([]byte(`{"typ": "JWT", "alg": "ed25519-nkey"}`)) + "." +
			encode(fmt.Appendf(nil, `{"iss": %q, "sub": %q, "nats": {"version": 2, %s}}`, issuerID, id, claims))
		signature, err := issuer.Sign([]byte(jwt))
		harness.Check(t, err)
		return id, jwt + "." + encode(signature)
	}
	operator, _ := nkeys.CreateOperator()
	system, _ := nkeys.CreateAccount()
	account, _ := nkeys.CreateAccount()
	user, _ := nkeys.CreateUser()
	const unlimited = `"subs": -1, "data": -1, "payload": -1`
	_, operatorJWT := issue(operator, operator, `"type": "operator"`)
	systemID, systemJWT := issue(operator, system, `"type": "account"`)
	accountID, accountJWT := issue(operator, account,
		`"type": "account", "limits": {"conn": -1, "disk_storage": -1, `+unlimited+"}")
	// These are the subjects that the docs tell an operator to allow.
	const subjects = `{"allow": ["rcd.relay.>", "_INBOX.>", "$JS.API.>", "$KV.rcd_leases.>"]}`
	_, userJWT := issue(account, user, `"type": "user", "pub": `+subjects+`, "sub": `+subjects+", "+unlimited)
	seed, _ := user.Seed()

	configuration, credentials = host.Dir+"/nats.conf", host.Dir+"/relay.creds"
	host.WriteFile(configuration,
		fmt.Sprintf("operator: %q, resolver: MEMORY, system_account: %q, resolver_preload: {%[2]q: %q, %q: %q}\n",
			operatorJWT, systemID, systemJWT, accountID, accountJWT))
	const block = "-----BEGIN %s-----\n%s\n------END %[1]s------\n"
	host.WriteFile(credentials, fmt.Sprintf(block, "NATS USER JWT", userJWT)+fmt.Sprintf(block, "USER NKEY SEED", seed))
	return configuration, credentials
}

// offlineSince asks a relay about a machine that is away.
func offlineSince(t *testing.T, url, machine string) time.Time {
	t.Helper()
	device, err := transport.DialDevice(t.Context(), relayOptions(url, ""), machine)
	harness.Check(t, err)
	defer device.Close()
	absence, err := wire.Parse[wire.Absence](relayNext(t, device, wire.TypeOffline))
	harness.Check(t, err)
	return absence.Since
}

func TestSoakRelayNodesActAsOneAndOutliveEachOther(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	nats := relayServer(t, "nats-server")
	servers := harness.New(t)
	natsAddress := network.Address()
	address := network.Address()
	first, second := network.NewRelay(t), network.NewRelay(t)
	configuration, credentials := writeNATSAccount(servers)
	flags := []string{
		"--nats", "nats://" + natsAddress, "--nats-creds", credentials, "--public-url", "http://" + address,
	}

	stopNATS := startNATS(servers, nats, natsAddress)
	harness.Contains(t, first.Host.Refused("relay", "--listen", "0", "--nats", natsAddress),
		"JetStream off", "--jetstream")
	stopNATS()
	stopNATS = startNATS(servers, nats, natsAddress, "--config", configuration, "--jetstream",
		"--store_dir", servers.Dir+"/store")
	harness.Contains(t, first.Host.Refused("relay", "--listen", "0", "--nats", natsAddress),
		"Authorization", "credentials")
	first.StartMetered(flags...)
	second.StartMetered(flags...)
	harness.Contains(t, first.Host.Refused(append([]string{"relay", "--listen", "0", "--lease", "5h"}, flags...)...),
		"TTL of 4h")
	startNginx(servers, address, fmt.Sprintf(balancer, first.Address, second.Address, address))

	m := network.Machine(t, "http://"+address, "--transport", "sse")
	laptop := network.Laptop(m)
	id := driveFrom(laptop, m)
	if first.Metric("machines") != 1 || second.Metric("payload_bytes_total") < 90_000 ||
		second.Metric("batches_forwarded_total") == 0 {
		t.Error("the machine, its POSTs and its device were not on the nodes meant for them")
	}

	// A terminal that is attached across both nodes rides out the loss of one.
	attach := laptop.Command("--machine", "desk", "attach", id, "--read-only")
	stopAttach := startServer(laptop, attach)
	awaitShown := func(text string) {
		harness.Eventually(t, "the terminal to show "+text, func() bool {
			return strings.Contains(laptop.Output(), text)
		})
	}
	awaitShown("and back")
	first.Kill()
	m.Send(id, harness.Script(harness.Repeat(2, "kill")))
	awaitShown("killkill")
	expect.Equal(t, "machines on the second node", second.Metric("machines"), 1)
	expect.Equal(t, "answers from before the kill", strings.Count(laptop.Output(), "far away and back\n"), 1)
	stopAttach()

	// A node that never saw the machine knows its lease.
	machine, before := m.Status().ID, time.Now()
	m.Shutdown()
	second.AwaitMetric("machines", 0)
	first.StartMetered(flags...)
	since := offlineSince(t, first.URL, machine)
	if since.Before(before.Truncate(time.Millisecond)) || since.After(time.Now()) {
		t.Errorf("a machine that left at %v is offline since %v", before, since)
	}

	intruder, err := natsclient.Connect(natsAddress, natsclient.UserCredentials(credentials))
	harness.Check(t, err)
	harness.Check(t, errors.Join(intruder.Publish("rcd.relay.to.0", []byte("nonsense")), intruder.Flush()))
	intruder.Close()
	awaitCounted(second, "cluster_malformed", "cluster_nodes_lost")

	// NATS comes back with nothing stored.
	stopNATS()
	harness.Eventually(t, "the health check to fail", func() bool { return !healthy(http.DefaultClient, first.URL) })
	_, err = bridge.DialDevice(t.Context(), relayOptions(first.URL, ""), machine)
	// Without NATS the node must not say "offline", since it cannot know that.
	expectReason(t, err, wire.ReasonCluster)
	awaitCounted(first, "refused_cluster", "cluster_gaps", "cluster_dropped")
	startNATS(servers, nats, natsAddress, "--config", configuration, "--jetstream", "--store_dir", servers.Dir+"/empty")
	m.Start("--relay", "http://"+address)
	m.AwaitBridge(protocol.BridgeConnected)
	harness.Eventually(t, "the nodes to meet again", func() bool {
		return strings.Contains(laptop.Try("--machine", "desk", "ls", "--json").Stdout, id)
	})
	expect.Equal(t, "an unknown machine's lease", offlineSince(t, second.URL, strings.Repeat("0", 32)), time.Time{})
}
