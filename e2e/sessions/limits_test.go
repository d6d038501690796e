package sessions

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/aging"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/workbench"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/state/statefile"
)

func TestTheRulesAndTheAuditLogAreBounded(t *testing.T) {
	m := harness.Started(t, "")
	id := m.NewSession(harness.Fake, "")
	ask := func(command string) (approval string) {
		m.Send(id,
			harness.Script(harness.Raw(1,
				fmt.Sprintf(`{"type":"control_request","request_id":%[1]q,"request":{"subtype":"can_use_tool",`+
					`"tool_name":"Bash","input":{"command":%[1]q},`+
					`"permission_suggestions":[{"type":"addRules","behavior":"allow",`+
					`"destination":"localSettings","rules":[{"toolName":"Bash","ruleContent":%[1]q}]}]}}`, command))))
		return m.AwaitApproval(id).ID
	}
	allowAlways := func(command string) (approval string) {
		approval = ask(command)
		m.Run("approve", approval, "--always")
		m.AwaitState(id, protocol.Idle)
		return approval
	}
	oldest := allowAlways("first")
	m.Shutdown()
	aging.EditJournal(m, `WITH RECURSIVE copies(n) AS (VALUES (2) UNION ALL SELECT n + 1 FROM copies WHERE n < 1000)
		INSERT INTO rules
			SELECT n, session, temporary, CAST(replace(CAST(rule AS TEXT), id, n) AS BLOB) FROM rules, copies`)
	aging.EditJournal(m, `UPDATE rules
		SET rule = CAST(replace(CAST(rule AS TEXT), '"withdrawable":true', '"withdrawable":false') AS BLOB)
		WHERE id = '2'`)
	aging.EditJournal(m,
		`INSERT INTO audit SELECT column1, session, CAST(replace(CAST(decision AS TEXT), ?, column1) AS BLOB)
		FROM audit, (VALUES (2), (100000))`, oldest)
	m.Start()
	newest := allowAlways("last")

	rules := harness.Call(m, protocol.ListRules, protocol.None{}).Rules
	expect.Equal(t, "rules", fmt.Sprint(len(rules), " from ", rules[0].ID, " and ", rules[1].ID),
		"1000 from "+oldest+" and 3")
	expect.Counted(m, "rules_forgotten", 1)
	expect.Counted(m, "audit_entries_dropped", 1)
	var audited []string
	for _, decision := range harness.Call(m, protocol.Audit, protocol.AuditArgs{}).Decisions {
		audited = append(audited, decision.Approval)
	}
	expect.Equal(t, "the audit log", strings.Join(audited, " "), "2 100000 "+newest)

	oneMore := ask("one more")
	harness.Contains(t, m.Refused("approve", oneMore, "--always"), "1000 rules are saved", "withdraw a rule")
	expect.Counted(m, "rules_refused", 1)
	m.Run("approve", oneMore)
}

func TestAttachmentsAreBounded(t *testing.T) {
	m := harness.Started(t, "")
	id := m.IdleSession().ID
	sized := func(path string, size int64) string {
		m.WriteFile(path, "")
		harness.Check(t, os.Truncate(path, size))
		return path
	}
	small, largest := "--file="+sized(m.Dir+"/small", 1), "--file="+sized(m.Dir+"/largest", protocol.MaxAttachment)
	eleven := strings.Fields(strings.Repeat(small+" ", 11))
	harness.Contains(t, m.Refused(append([]string{"send", id, "many"}, eleven...)...), "10 files", "hint:")
	harness.Contains(t, m.Refused("send", id, "large", largest, largest, small), "over 10 MiB", "hint:")

	sized(filepath.Join(m.Paths.Attachments(), id, "earlier"), 499<<20)
	m.Run("send", id, "it fits", small)
	harness.Contains(t, m.Refused("send", id, "one more", largest), "over 500 MiB", "hint:")
	expect.Equal(t, "prompts", m.AwaitTurns(id, 2).Text(protocol.KindUser), "hello\nit fits")
}

func TestClientsAndOpenToolCallsAreBounded(t *testing.T) {
	m := harness.Started(t, "")
	var calls []string
	for i := range 257 {
		calls = append(calls, fmt.Sprintf(`{"type":"tool_use","id":"call%d","name":"Read","input":{}}`, i))
	}
	id := m.NewSession(harness.Fake,
		harness.Script(harness.Raw(1, `{"type":"assistant","message":{"content":[`+strings.Join(calls, ",")+`]}}`),
			harness.Hold("open")))
	tools := m.AwaitTranscript(id, "every call", func(items harness.Transcript) bool {
		return len(items.Of(protocol.KindTool)) == 257
	}).Of(protocol.KindTool)
	expect.Equal(t, "the last call within the limit", tools[255].Tool.Status, protocol.ToolRunning)
	expect.Equal(t, "the next", tools[256].Tool.Status, protocol.ToolUnknown)
	m.AwaitCount("tools_untracked", 1)

	var clients []*client.Client
	var err error
	for err == nil && len(clients) <= 128 {
		var c *client.Client
		c, err = client.Dial(t.Context(), m.Paths.Socket())
		if err == nil {
			clients = append(clients, c)
		}
	}
	for _, c := range clients {
		c.Close()
	}
	expect.Code(t, err, protocol.CodeLimit)
	// The panel counts as a client, and the daemon may not yet have seen an earlier connection close.
	if len(clients) < 100 {
		t.Errorf("only %d clients were let in", len(clients))
	}
	harness.Eventually(t, "a place to come free, and the refusal to be counted", func() bool {
		status, _ := harness.TryCall(m, protocol.GetStatus, protocol.None{})
		harness.NoteRaised(t, status.Counters)
		return status.Counters["clients_refused"] > 0
	})
}

// padCheckpoints repeats the last checkpoint of the only store until there are count, which turns would be slow to do.
func padCheckpoints(t *testing.T, stores string, count int) {
	t.Helper()
	lists, err := filepath.Glob(filepath.Join(stores, "*", "checkpoints.json"))
	harness.Check(t, err)
	expect.Equal(t, "stores", len(lists), 1)
	var store map[string]any
	harness.Check(t, statefile.ReadJSON(lists[0], 1, &store))
	list := store["checkpoints"].([]any)
	for len(list) < count {
		next := maps.Clone(list[len(list)-1].(map[string]any))
		next["number"] = len(list) + 1
		list = append(list, next)
	}
	store["checkpoints"] = list
	harness.Check(t, statefile.WriteJSON(lists[0], store))
}

func TestWhatAWorktreeGathersIsBounded(t *testing.T) {
	t.Parallel()
	w := workbench.Start(t, ".rcd.toml", `setup = "head -c 1100000 /dev/zero | tr '\\0' x; echo the end"`)
	output, err := w.Dial().Whole(t.Context(), *w.Transcript(w.ID).Of(protocol.KindTool)[0].Tool.Output)
	harness.Check(t, err)
	expect.Equal(t, "the setup's output", output, "…"+strings.Repeat("x", 1<<20-8)+"the end\n")
	expect.Counted(w.Machine, "script_output_bytes_dropped", 1100008-1<<20)

	for i := range 11 {
		name := fmt.Sprintf("file-%02d", i)
		w.PutFiles(w.WorkDir, name, "new\n")
		w.Run("revert", w.ID, name)
	}
	expect.Counted(w.Machine, "agent_notes_dropped", 1)

	padCheckpoints(t, w.Paths.Checkpoints(), 1000)
	w.Send(w.ID, "what changed?")
	w.AwaitTurns(w.ID, 1)
	expect.Equal(t, "notes that the agent got", strings.Count(w.FakeInput(), "The user changed the files"), 10)
	list := harness.Call(w.Machine, protocol.ListCheckpoints, protocol.SessionArgs{Session: w.ID}).Checkpoints
	expect.Equal(t, "checkpoints", fmt.Sprint(list[0].Number, " to ", list[len(list)-1].Number), "2 to 1001")
	expect.Counted(w.Machine, "checkpoints_dropped", 1)

	// A sparse entry is a committed file that need not be written.
	w.Shell(w.WorkDir, `blob=$(git rev-parse HEAD:README.md)
		seq 10003 | sed "s|.*|100644 $blob\tmany/&|" | git update-index --index-info
		git commit -qm Many; git ls-files many | git update-index --skip-worktree --stdin`)
	review := w.Review()
	expect.Equal(t, "the review", fmt.Sprint(len(review.Files), " and ", review.More, " more"), "10000 and 3 more")
	expect.Counted(w.Machine, "review_files_unlisted", 3)
}

// It is not parallel, since it takes the ports that other tests' sessions would get.
func TestASessionWithNoFreePortsSaysSoAndWorks(t *testing.T) {
	m := harness.New(t)
	for port := 20000; port < 30000; port += 10 {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			defer listener.Close()
		}
	}
	m.Start()
	harness.Contains(t, m.Transcript(m.IdleSession().ID).Text(protocol.KindNotice), "no ports of its own")
	expect.Counted(m, "port_ranges_exhausted", 1)
}
