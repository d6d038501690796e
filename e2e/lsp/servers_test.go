package lsp

import (
	"fmt"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

// An lspProject has a function Add, with an error beside it from the start, and a caller that no agent opens.
type lspProject struct {
	lib, caller string
	files       map[string]string
	// signature is in lib, and widened is what breaks the caller.
	signature, widened string
	// broken and old are parts of the two errors' lines.
	broken, old string
	// declared and called are the places of Add.
	declared, called string
}

// In each caller, bytes, UTF-16 units and characters all differ before Add, and lines end in CRLF.
var lspProjects = map[string]lspProject{
	harness.Gopls: {
		lib: "lib.go", caller: "100% caller.go", signature: "b int)", widened: "b, c int)",
		files: map[string]string{
			"go.mod": "module example.com/sum\n\ngo 1.24\n",
			"lib.go": "package sum\n\n// Add gives the sum.\nfunc Add(a, b int) int { return a + b }\n\n" +
				"var Old int = \"text\"\n",
			"100% caller.go": "package sum\r\n\r\nfunc Total() (string, int) {\r\n\treturn \"日本😀\", Add(1, 2)\r\n}\r\n",
		},
		broken:   "100% caller.go:4:24: error: not enough arguments in call to Add",
		old:      "lib.go:6:15: error: cannot use",
		declared: "lib.go:4:6", called: "100% caller.go:4:16",
	},
	harness.Pyright: {
		lib: "lib.py", caller: "100% caller.py", signature: "b: int)", widened: "b: int, c: int)",
		files: map[string]string{
			"lib.py": "old: int = 'text'\n\n\n" +
				"def Add(a: int, b: int) -> int:\n    'Add gives the sum.'\n    return a + b\n",
			"100% caller.py": "from lib import Add\r\n\r\ndef Total():\r\n    return '日本😀', Add(1, 2)\r\n",
		},
		broken:   `100% caller.py:4:19: error: Argument missing for parameter "c" [Pyright reportCallIssue]`,
		old:      "lib.py:1:12: error: Type",
		declared: "lib.py:4:5", called: "100% caller.py:4:19",
	},
	harness.TypeScript: lspTypeScript, harness.TypeScript6: lspTypeScript,
}

var lspTypeScript = lspProject{
	lib: "lib.ts", caller: "my dir/100% caller.ts", signature: "b: number)", widened: "b: number, c: number)",
	files: map[string]string{
		"tsconfig.json": `{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}`,
		"lib.ts": "export const old: number = 'text';\n\n/** Add gives the sum. */\n" +
			"export function Add(a: number, b: number) { return a + b; }\n",
		"my dir/100% caller.ts": "import { Add } from '../lib';\r\n\r\n" +
			"export function Total() {\r\n  return ['日本😀', Add(1, 2)];\r\n}\r\n",
	},
	broken:   "my dir/100% caller.ts:4:18: error: Expected 3 arguments, but got 2. [ts 2554]",
	old:      "lib.ts:1:14: error: Type 'string'",
	declared: "lib.ts:4:17", called: "my dir/100% caller.ts:4:18",
}

func (p lspProject) breaking() string {
	return strings.Replace(p.files[p.lib], p.signature, p.widened, 1)
}

func lspCommit(m *harness.Machine, files map[string]string) {
	for path, text := range files {
		m.WriteFile(m.Repo+"/"+path, text)
	}
	m.Git(m.Repo, "add", ".")
	m.Git(m.Repo, "commit", "-q", "-m", "Add the project")
}

func lspAwaitErrors(m *harness.Machine, id string, n int) {
	m.T.Helper()
	m.AwaitSession(id, fmt.Sprint(n, " errors"), func(s protocol.Session) bool {
		return s.Diagnostics != nil && !s.Diagnostics.Unknown && s.Diagnostics.Errors == n
	})
}

// lspWarm starts a session's server through a harmless change, since a cold one may take longer than a hook waits.
func lspWarm(m *harness.Machine, id string, p lspProject) {
	m.T.Helper()
	m.WriteFile(m.Session(id).Dir+"/"+p.lib, p.files[p.lib]+"\n")
	if report := harness.Call(m, protocol.CheckDiagnostics, protocol.SessionArgs{Session: id}); report.Unknown != nil {
		m.T.Log(report.Unknown)
	}
	lspAwaitErrors(m, id, 0)
}

// lspHeard counts a text in the conversation that the model last got.
func lspHeard(m *harness.Machine, text string) int {
	return strings.Count(m.Model.Last().Messages, strings.ReplaceAll(text, `"`, `\"`))
}

func TestSoakRealLanguageServersServeClaude(t *testing.T) {
	t.Parallel()
	for server, p := range lspProjects {
		t.Run(server, func(t *testing.T) {
			if server != harness.Gopls {
				harness.OnlyInSoak(t)
			}
			t.Parallel()
			m := harness.New(t)
			m.UseServer(server)
			lspServeClaude(m, p)
		})
	}
}

// lspServeClaude has Claude Code break a caller that it never opened, mend it, query it and break it again.
func lspServeClaude(m *harness.Machine, p lspProject) (session string) {
	m.UseClaude()
	lspCommit(m, p.files)
	m.Env["HTTP_PROXY"] = "http://127.0.0.1:1" // nothing listens there
	m.Start()
	id := m.NewSession(harness.Claude, "")
	lspWarm(m, id, p)
	read := harness.Tool("Read", map[string]any{"file_path": p.lib})

	items := m.PlayTurn(id, read, harness.Write(p.lib, p.breaking()))
	expect.Equal(m.T, "the caller's error in the request after the edit", lspHeard(m, p.broken), 1)
	harness.Contains(m.T, items.Text(protocol.KindNotice), p.broken)
	lspAwaitErrors(m, id, 1)
	check := m.Try("lsp", "check", id)
	lines := strings.Split(strings.TrimSpace(check.Stdout), "\n")
	if check.Code != 2 || len(lines) != 2 || !strings.HasPrefix(lines[0], p.broken) ||
		!strings.HasPrefix(lines[1], p.old) || !strings.HasSuffix(lines[1], "(was there before)") {
		m.T.Errorf("rcd lsp check gave %+v, want the new error and then the old", check)
	}

	m.PlayTurn(id, harness.Write(p.lib, p.breaking()+"\n"), harness.Write(p.lib, p.files[p.lib]))
	expect.Equal(m.T, "deliveries after another edit and the fix", lspHeard(m, p.broken), 1)
	lspAwaitErrors(m, id, 0)
	lspQuery(m, id, p)

	m.PlayTurn(id, harness.Write(p.lib, p.breaking()))
	expect.Equal(m.T, "deliveries once it has come back", lspHeard(m, p.broken), 2)
	expect.Equal(m.T, "deliveries of the old error",
		strings.Count(m.Transcript(id).Text(protocol.KindNotice), p.old), 1)
	return id
}

// lspQuery has the agent call every tool, none of which needs an approval.
func lspQuery(m *harness.Machine, id string, p lspProject) {
	m.T.Helper()
	type args = map[string]any
	column := 0
	_, _ = fmt.Sscan(p.called[strings.LastIndexByte(p.called, ':')+1:], &column)
	queries := []struct {
		tool string
		args args
		want []string
	}{
		{"definition", args{"path": p.caller, "line": 4, "column": column}, []string{p.declared}},
		{"references", args{"path": p.lib, "line": 4, "symbol": "Add"}, []string{p.declared, p.called}},
		{"hover", args{"path": p.caller, "line": 4, "symbol": "Add"}, []string{"Add(", "Add gives the sum."}},
		{
			"document_symbols", args{"path": p.lib},
			[]string{strings.TrimPrefix(p.declared, p.lib+":") + " function Add"},
		},
		{"workspace_symbols", args{"query": "Add"}, []string{p.lib + ":4:", "function Add"}},
		{"call_hierarchy", args{"path": p.lib, "line": 4, "symbol": "Add"}, []string{p.called + " function Total"}},
		{
			"call_hierarchy", args{"path": p.caller, "line": 3, "symbol": "Total", "outgoing": true},
			[]string{p.declared + " function Add"},
		},
		{"diagnostics", args{"path": p.lib}, []string{p.old}},
		{"definition", args{"path": p.lib, "line": 4, "symbol": "Sub"}, []string{`"Sub" is not on line 4`}},
		{
			"hover", args{"path": m.Repo + "/" + p.lib, "line": 4, "symbol": "Add"},
			[]string{"outside this session's directory"},
		},
	}
	var steps []harness.Step
	for _, q := range queries {
		steps = append(steps, harness.Tool("mcp__rcd__"+q.tool, q.args))
	}
	items := m.PlayTurn(id, steps...)
	expect.Equal(m.T, "approvals", len(items.Of(protocol.KindApproval)), 0)
	calls := items.Of(protocol.KindTool)
	if len(calls) != len(queries) {
		m.T.Fatalf("the agent made %d calls, want %d", len(calls), len(queries))
	}
	for i, q := range queries {
		harness.Contains(m.T, q.tool+": "+calls[i].Tool.Output.Text, q.want...)
	}
}

// Under another name gopls is any server that pushes, and has no command by which to wait for it.
func TestARealServerFromTheSettings(t *testing.T) {
	t.Parallel()
	m, p := harness.New(t), lspProjects[harness.Gopls]
	m.UseServer(harness.Gopls)
	m.Link("mine", m.Bin+"/gopls")
	m.Configure("[lsp.servers.mine]\ncommand = [\"mine\"]\nextensions = [\"go\"]\n" +
		"language_id = \"go\"\noptions.diagnosticsDelay = \"0s\"\n")
	lspCommit(m, p.files)
	m.Start()
	s := m.IdleSession()
	m.WriteFile(s.Dir+"/"+p.lib, p.breaking())
	harness.Eventually(t, "the caller's error", func() bool {
		return strings.Contains(m.Try("lsp", "check", s.ID).Stdout, p.broken)
	})
	expect.Equal(t, "the server", m.LanguageServers()[0].Language, "mine")
}

// Claude Code waits 15 s for a hook that no daemon answers.
func TestSoakAMissedBriefingComesWithTheNextPrompt(t *testing.T) {
	harness.OnlyInSoak(t)
	m := harness.NewWithFakeServer(t, "")
	m.UseClaude()
	m.WriteFile(m.Settings(harness.Claude), `{"permissions": {"allow": ["Write"]}}`)
	m.Start()
	id := m.NewSession(harness.Claude,
		harness.Script(harness.Hold("edit"), harness.Write("a.fake", "BAD one\n"), harness.Hold("after")))
	m.Model.AwaitHold("edit")
	m.Kill()
	m.Model.Release("edit")
	m.Model.AwaitHold("after")
	m.Start()
	m.Model.Release("after")
	expect.Equal(t, "shown as told", m.AwaitTurns(id, 1).Text(protocol.KindNotice), "")
	m.PlayTurn(id)
	expect.Equal(t, "deliveries", lspHeard(m, "error: BAD one"), 1)
}
