package sessions

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/memcap"
	"rcd/e2e/harness/network"
	"rcd/internal/agent"
	"rcd/internal/base/unixsock"
	"rcd/internal/bridge"
	"rcd/internal/protocol"
	"rcd/internal/relay/wire"
	"rcd/internal/remote/transport"
)

// cappedMachine has a language server, so that its agents get rcd's tools.
func cappedMachine(t *testing.T) *harness.Machine {
	t.Helper()
	m := harness.NewWithFakeServer(t, "")
	memcap.Start(m)
	return m
}

// An endless reader repeats one byte.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

// expectRefusal sends input on a new stream, and checks the first receipt.
func expectRefusal(t *testing.T, stream io.ReadWriteCloser, input io.Reader, cause string) {
	t.Helper()
	defer stream.Close()
	defer time.AfterFunc(harness.Patience, func() { stream.Close() }).Stop()
	go func() { _, _ = io.Copy(stream, input) }() // a refusal may close the stream first
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		var message protocol.Message
		harness.Check(t, json.Unmarshal(lines.Bytes(), &message))
		if receipt := message.Receipt; receipt != nil {
			if receipt.Error == nil || receipt.Error.Remedy == "" || !strings.Contains(receipt.Error.Message, cause) {
				t.Errorf("the receipt has the error %+v, want %q and a remedy", receipt.Error, cause)
			}
			return
		}
	}
	t.Fatalf("the connection ended with no receipt, want %q", cause)
}

func TestHugeCommandsAreRefusedUnderAMemoryCap(t *testing.T) {
	m := cappedMachine(t)
	id, device := m.IdleSession().ID, network.NewDevice(m, "phone", transport.Options{})
	const bulk = protocol.MaxCommand - 1000
	command := func(op, args string) io.Reader {
		return strings.NewReader(fmt.Sprintf(`{"id":"%d","op":%q,"epoch":%q,"seq":1,"args":%s}`+"\n",
			time.Now().UnixNano(), op, m.Dial().Hello.Epoch, args))
	}
	for name, dial := range map[string]func() (io.ReadWriteCloser, error){
		"socket": func() (io.ReadWriteCloser, error) { return unixsock.Dial(m.Paths.Socket()) },
		"channel": func() (io.ReadWriteCloser, error) {
			pipe, err := bridge.DialDevice(t.Context(), device.Via, wire.MachineID(device.Machine))
			harness.Check(t, err)
			return device.Dial(t.Context(), pipe, device.Machine, nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			refused := func(input io.Reader, cause string) {
				t.Helper()
				stream, err := dial()
				harness.Check(t, err)
				expectRefusal(t, stream, input, cause)
			}
			refused(endless('x'), "over 8 MiB")
			refused(command(protocol.Ping.Name, strings.Repeat("[", bulk)), "depth")
			refused(command(protocol.Decide.Name, `{"answers":[`+strings.Repeat("0,", bulk/2)+`0]}`), "values")
			refused(command(protocol.Send.Name, fmt.Sprintf(`{"session":%q,"text":%q}`, id, strings.Repeat("x", bulk))),
				"prompt is over")
			refused(command(protocol.Upload.Name, `{"name":"a","size":1000000000000}`), "over 5 MiB")
			refused(command(protocol.Upload.Name,
				fmt.Sprintf(`{"name":"a","size":5000000,"data":%q}`, strings.Repeat("AAAA", 1<<20))), "over 128 KiB")
		})
	}

	send := memcap.Command(m, "send", id, "-")
	send.Stdin = endless('x')
	harness.Contains(t, m.Finish(send).Stderr, "prompt is over", "hint:")
	attach := memcap.Command(m, "send", id, "look", "--file", "/dev/zero")
	harness.Contains(t, m.Finish(attach).Stderr, "over 5 MiB", "hint:")

	m.Send(id, strings.Repeat("x", protocol.MaxPrompt))
	expect.Outcomes(t, m.AwaitTurns(id, 2), protocol.TurnDone, protocol.TurnDone)
	memcap.Expect(m)
}

func TestHugeAgentOutputIsSkippedUnderAMemoryCap(t *testing.T) {
	m := cappedMachine(t)
	// The tool's parent is the agent, so this writes to the agent's own output.
	write := func(name, text string) harness.Step {
		m.WriteFile(m.Dir+"/"+name, text)
		return harness.Bash(fmt.Sprintf("cat %s/%s >/proc/$PPID/fd/1", m.Dir, name))
	}
	const request = `{"type":"control_request","request_id":%q,` +
		`"request":{"subtype":"can_use_tool","tool_name":"Bash","tool_use_id":%q,"input":{}}}` + "\n"
	long := strings.Repeat("x", 1<<20)
	id := m.NewSession(harness.Fake, harness.Script(
		write("deep", strings.Repeat("[", 8<<20)+"\n"),
		write("wide", `{"type":"assistant","message":{"content":[`+strings.Repeat("{},", 4<<20)+"{}]}}\n"),
		write("ids", fmt.Sprintf(request+request, long, "call", "id", long)),
		harness.Bash("head -c 300000000 /dev/zero >/proc/$PPID/fd/2"),
		harness.LongLine(70), harness.Say("after"),
	))
	for range 4 {
		m.AllowNext(id)
	}
	items := m.AwaitTurns(id, 1)
	expect.Equal(t, "text", items.Text(protocol.KindText), "after")
	harness.Contains(t, items.Text(protocol.KindNotice), "values", "over 64 MiB")
	expect.Counted(m, "lines_unreadable", 2)
	expect.Counted(m, "agent_requests_refused", 1)
	expect.Counted(m, "lines_too_long", 2)

	pid := m.Session(id).PID
	address := strings.TrimSuffix(m.ProcessVariable(pid, agent.URLVariable), "/mcp")
	for _, path := range []string{"/edited", "/mcp"} {
		for name, body := range map[string]io.Reader{
			"endless": io.MultiReader(strings.NewReader(`{"files":["`), endless('x')),
			"deep":    strings.NewReader(strings.Repeat("[", 1<<19)),
			"wide":    strings.NewReader(`{"files":[` + strings.Repeat("0,", 8_000_000) + "0]}"),
		} {
			post, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address+path, body)
			harness.Check(t, err)
			post.Header.Set("Authorization", "Bearer "+m.ProcessVariable(pid, agent.TokenVariable))
			post.Header.Set("Content-Type", "application/json")
			post.Header.Set("Accept", "application/json, text/event-stream")
			// The refusal may reset the connection before its answer is read.
			if response, err := http.DefaultClient.Do(post); err == nil {
				response.Body.Close()
				code := response.StatusCode
				if code != http.StatusBadRequest && code != http.StatusRequestEntityTooLarge {
					t.Errorf("a body for %s that is %s got status %d", path, name, code)
				}
			}
		}
	}
	m.AwaitCount("tool_requests_refused", 3)
	memcap.Expect(m)
}

func TestHugeFilesAreRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	start := []string{"run", "--yes", "--listen", "127.0.0.1:0"}
	inflate := func(path string) {
		m.WriteFile(path, "")
		harness.Check(t, os.Truncate(path, 1<<40))
	}
	const bulk = 60_000
	for text, cause := range map[string]string{
		"agent = " + strings.Repeat("[", bulk):                                        "nested",
		"[lsp.servers.go]\noptions = " + strings.Repeat("{a=", bulk/3):                "nested",
		"[unknown" + strings.Repeat(".a", bulk/2) + "]":                               "unknown key",
		"lsp.servers.go.options" + strings.Repeat(".a", bulk/2) + " = 1\nunknown = 1": "unknown key",
		"lsp.servers.go.options" + strings.Repeat(".a", 500_000) + " = 1":             "over 64 KiB",
	} {
		m.WriteFile(m.Paths.ConfigFile(), text)
		harness.Contains(t, m.Finish(memcap.Command(m, start...)).Stderr, "config.toml", cause, "hint:")
	}
	inflate(m.Paths.ConfigFile())
	harness.Contains(t, m.Finish(memcap.Command(m, start...)).Stderr, "config.toml is over 1 MiB", "hint:")
	inflate(m.Dir + "/token")
	harness.Contains(t, m.Finish(memcap.Command(m, "relay", "--public-url", "http://relay.test", "--token-file",
		m.Dir+"/token")).Stderr, "token is over 1 MiB", "hint:")

	m.Configure(fmt.Sprintf("relay_token_file = %q", m.Dir+"/token"))
	m.StartCommand(memcap.Command(m, "run", "--yes", "--relay", "http://127.0.0.1:9"))
	network.ExpectGate(m, "credential", "token is over 1 MiB")
	inflate(m.Paths.KeyFile())
	m.AwaitMachine("the key file to be refused", func(machine protocol.Machine) bool {
		return strings.Contains(fmt.Sprint(machine.Problems), "keys.env is over 1 MiB")
	})
	for _, name := range []string{".worktreeinclude", ".rcd.toml"} {
		inflate(m.Repo + "/" + name)
		harness.Contains(t, m.AwaitFailedSetup(m.NewSession(harness.Fake, "")).Failure.Message, name, "1 MiB")
	}
	memcap.Expect(m)
}
