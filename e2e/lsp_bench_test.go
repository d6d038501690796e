package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/internal/client"
	"rcd/internal/protocol"
)

// lspBenchFiles is the size of the project, each of whose files rcd looks at before a check.
const lspBenchFiles = 1000

// lspBenchSession is the fake agent in a Go project, with a warm server if one is named.
func lspBenchSession(b *testing.B, settings, server string) (*harness.Machine, string) {
	m := harness.New(b)
	files := map[string]string{"go.mod": "module example.com/bench\n\ngo 1.24\n"}
	for i := range lspBenchFiles {
		files[fmt.Sprintf("p%d/f%d.go", i%50, i)] = fmt.Sprintf("package p%d\n\nfunc F%d() {}\n", i%50, i)
	}
	lspCommit(m, files)
	if m.Configure(settings); server != "" {
		m.UseServer(server)
	}
	m.Start()
	id := m.NewSession(harness.Fake, "")
	if lspTurn(m, id, harness.Write("p0/edited.go", "package p0\n")); server != "" {
		lspAwaitErrors(m, id, 0)
	}
	return m, id
}

// lspTimeEdits times each of a turn's edits from its verdict to its result, which waits for the hook.
func lspTimeEdits(m *harness.Machine, id string) (samples []time.Duration) {
	const edits = 40
	var steps []harness.Step
	for i := range edits {
		steps = append(steps, harness.Write("p0/edited.go", fmt.Sprintf("package p0\n\nvar V%d int = \"BAD\"\n", i)))
	}
	c, ctx, items := m.Dial(), m.T.Context(), m.Transcript(id)
	defer c.Close()
	_, err := client.Call(ctx, c, protocol.Follow, protocol.FollowArgs{Session: id, After: items[len(items)-1].Seq})
	harness.Check(m.T, err)
	m.Send(id, harness.Script(steps...))
	for began := time.Now(); len(samples) < edits; {
		message, err := c.Next(ctx)
		harness.Check(m.T, err)
		switch item := message.Item; {
		case item == nil:
		case item.Approval != nil && item.Approval.State == protocol.ApprovalOpen:
			began = time.Now()
			harness.Call(m, protocol.Decide, protocol.DecideArgs{Approval: item.Approval.ID, Verdict: protocol.Allow})
		case item.Tool != nil && item.Tool.Status == protocol.ToolDone:
			samples = append(samples, time.Since(began))
		}
	}
	m.AwaitState(id, protocol.Idle)
	return samples
}

const lspBenchFake = "[lsp.servers.go]\ncommand = [\"" + harness.FakeServer + "\"]\n"

// BenchmarkDiagnosticsAfterAnEdit reports what an edit takes beyond the same edit with language servers
// turned off. The instant server takes no time of its own, so all that it adds is rcd's. Each edit has a new error.
func BenchmarkDiagnosticsAfterAnEdit(b *testing.B) {
	for _, c := range []struct{ name, settings, server string }{
		{"none", "", ""}, {"instant", lspBenchFake, harness.FakeServer}, {"gopls", "", harness.Gopls},
	} {
		b.Run(c.name, func(b *testing.B) {
			off, offID := lspBenchSession(b, "[lsp]\nenabled = false\n", "")
			on, onID := lspBenchSession(b, c.settings, c.server)
			var without, with []time.Duration
			for b.Loop() {
				without, with = append(without, lspTimeEdits(off, offID)...), append(with, lspTimeEdits(on, onID)...)
			}
			if told := strings.Count(on.Transcript(onID).Text(protocol.KindNotice), "p0/edited.go:3:"); c.server != "" && told != len(with) {
				b.Fatalf("the agent was told of %d errors in %d edits", told, len(with))
			}
			reportTimes(b, with)
			slices.Sort(without)
			b.ReportMetric((with[len(with)/2]-without[len(without)/2]).Seconds()*1000, "added-ms")
		})
	}
}

// BenchmarkLanguageQuery times an MCP call to a server that takes no time of its own.
func BenchmarkLanguageQuery(b *testing.B) {
	m, id := lspBenchSession(b, lspBenchFake, harness.FakeServer)
	pid := m.Session(id).PID
	url, token := lspAgentVariable(m, pid, "RCD_TOOLS_URL"), lspAgentVariable(m, pid, "RCD_TOOLS_TOKEN")
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"hover","arguments":{"path":"p0/f0.go","line":3,"symbol":"F0"}}}`
	var samples []time.Duration
	for b.Loop() {
		began := time.Now()
		request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(call))
		harness.Check(b, err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		response, err := http.DefaultClient.Do(request)
		harness.Check(b, err)
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		samples = append(samples, time.Since(began))
		harness.Contains(b, string(body), "Nothing found.")
	}
	reportTimes(b, samples)
}
