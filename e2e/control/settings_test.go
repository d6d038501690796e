package control

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/internal/protocol"
)

func controlPicture(m *harness.Machine) (path, encoded string) {
	var picture bytes.Buffer
	harness.Check(m.T, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	m.WriteFile(m.Dir+"/shot.png", picture.String())
	return m.Dir + "/shot.png", base64.StdEncoding.EncodeToString(picture.Bytes())
}

func TestControlClaudeModelModeCommandsAndFiles(t *testing.T) {
	m := harness.NewWithClaude(t)
	m.WriteFile(m.Home+"/.claude/commands/greet.md", "Greet $ARGUMENTS warmly.\n")
	m.Env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
	// Without this, Claude Code refuses to bypass permissions as root.
	m.Env["IS_SANDBOX"] = "1"
	m.Start()
	picture, encoded := controlPicture(m)
	m.WriteFile(m.Dir+"/my notes.txt", "the gate code is 4711\n")
	id := m.Run("new", "--agent", "claude", "--file", picture, "--file", m.Dir+"/my notes.txt",
		"look at these, and at @README.md")
	prompt := m.AwaitTurns(id, 1).Of(protocol.KindUser)[0]
	expect.Equal(t, "image type", prompt.Attachments[0].Image, "image/png")
	seen := m.Model.Last().Messages
	harness.Contains(t, seen, `"type":"image"`, encoded, "# Example")
	notes := regexp.MustCompile(`Attached files:\\n([^"\\]+)`).FindStringSubmatch(seen)[1]

	m.Run("set", id, "--model", "haiku", "--permission-mode", "acceptedits")
	harness.Contains(t, m.Run("set", id), "acceptEdits (in use)", "bypassPermissions (not allowed)", "sonnet", "greet")
	harness.Contains(t, m.Run("__complete", "send", id, "/gre"), "/greet")
	m.Send(id, harness.Script(harness.Tool("Read", map[string]any{"file_path": notes}), harness.Write("first", "1")))
	m.AwaitTurns(id, 2)
	harness.Contains(t, m.Model.Last().Model, "haiku")
	harness.Contains(t, m.Model.Last().Messages, "the gate code is 4711")
	m.Run("send", id, "/greet Ada")
	m.AwaitTurns(id, 3)
	harness.Contains(t, m.Model.Last().Messages, "Greet Ada warmly.")

	// The next run starts in the asking mode, and is then put back.
	m.Run("stop", id)
	m.Send(id, harness.Script(harness.Write("second", "2")))
	items := m.AwaitTurns(id, 4)
	dir := m.Session(id).Dir
	expect.Equal(t, "files", m.ReadFile(dir, "first")+m.ReadFile(dir, "second"), "12")
	expect.Equal(t, "approvals", len(items.Of(protocol.KindApproval)), 0)
	harness.Contains(t, m.Model.Last().Model, "haiku")

	harness.Contains(t, m.Refused("set", id, "--permission-mode", "bypassPermissions"), "skips approvals")
	m.Run("stop", id)
	m.Configure(`allowed_permission_modes = ["bypassPermissions"]`)
	m.Run("restart")
	m.Run("set", id, "--permission-mode", "bypassPermissions")
	m.Send(id, harness.Script(
		harness.Tool("TaskCreate", map[string]any{"subject": "Set the key", "description": "In git"}),
		harness.Bash("git config demo.key unasked"),
		harness.Tool("TaskUpdate", map[string]any{"taskId": "1", "status": "completed"})))
	items = m.AwaitTurns(id, 5)
	expect.Equal(t, "setting", m.Git(dir, "config", "demo.key"), "unasked")
	lists := items.Of(protocol.KindTasks)
	if len(lists) != 1 || lists[0].Tasks[0] != (protocol.Task{Text: "Set the key", Status: protocol.TaskDone}) {
		t.Errorf("task lists = %+v, want one with the task done", lists)
	}
}

func TestControlADeviceIsRefusedAModeThatSkipsApprovals(t *testing.T) {
	t.Parallel()
	m := network.Machine(t, network.NewRelay(t).Start().URL)
	laptop := network.Laptop(m)
	id := m.NewSession(harness.Demo, "")
	set := []string{"--machine", "desk", "set", id, "--model", "instant", "--permission-mode"}
	for _, mode := range []string{"bypassPermissions", "AUTO"} {
		harness.Contains(t, laptop.Refused(append(set, mode)...), "skips approvals", "allowed_permission_modes")
	}
	harness.Contains(t, laptop.Refused(append(set, "yolo")...), "no permission mode", "default, acceptEdits")
	before := m.Session(id).PermissionMode
	harness.Contains(t, m.Refused("set", id, "--model", "absent", "--permission-mode", "plan"), "no such model")
	expect.Equal(t, "the mode after a refused model", m.Session(id).PermissionMode, before)
	expect.Equal(t, "refusals", m.Status().Counters["modes_refused"], 3)
	m.Send(id, "asked")
	laptop.Run("--machine", "desk", "deny", m.AwaitApproval(id).ID)
	m.AwaitTurns(id, 1)
	expect.Equal(t, "model after the refusals", m.Session(id).Model, "steady")

	m.Configure(`allowed_permission_modes = ["bypasspermissions"]`)
	m.Run("restart")
	m.AwaitBridge(protocol.BridgeConnected)
	laptop.Run(append(set, "bypassPermissions")...)
	m.Send(id, "unasked")
	m.AwaitTurns(id, 2)
	harness.Contains(t, m.ReadFile(m.Session(id).Dir, "rcd-demo.md"), "unasked")
	harness.Contains(t, m.Run("ls"), "not asking")

	device := m.Status().Devices[0]
	var actions []string
	for line := range strings.Lines(m.Run("log", "--approvals", "--json")) {
		var decision protocol.Decision
		harness.Check(t, json.Unmarshal([]byte(line), &decision))
		if decision.Action == "pair" { // the terminal made the device's link
			continue
		}
		expect.Equal(t, "by", *decision.By, protocol.Actor{Device: device.ID, Name: device.Name})
		expect.Equal(t, "dated", decision.At.IsZero(), false)
		actions = append(actions, decision.Action+" "+decision.Subject)
	}
	expect.Equal(t, "audit log", strings.Join(actions, "; "), "deny Write rcd-demo.md; set_mode bypassPermissions")

	// Taking the mode out of the list ends it, even for an agent that is running.
	m.Configure("")
	m.Run("restart")
	m.Send(id, "asked again")
	m.AwaitApproval(id)
	expect.Equal(t, "mode", m.Session(id).PermissionMode, "default")
}

func TestControlAnAgentIsTurnedBackFromAModeThatNobodyAllowed(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Env[harness.FakeOffers] = "1"
	m.Start()
	id := m.NewSession(harness.Fake, harness.Script(
		harness.Raw(1, `{"type":"system","subtype":"status","permissionMode":"novel"}`), harness.Hold("never")))
	items := m.AwaitTurns(id, 1)
	expect.Outcomes(t, items, protocol.TurnInterrupted)
	harness.Contains(t, items.Text(protocol.KindNotice), "mode novel", "putting it back")
	m.AwaitSession(id, "the asking mode", func(s protocol.Session) bool {
		return s.PermissionMode == "default" && !s.Unguarded
	})
	harness.Contains(t, m.FakeInput(), `"mode":"default"`)
	expect.Counted(m, "modes_reverted", 1)
}

func TestControlAttachmentsAndFileNames(t *testing.T) {
	m := harness.Started(t, "")
	s := m.IdleSession()
	harness.Contains(t, m.Refused("set", s.ID, "--model", "other"), "cannot change its model")

	m.WriteFile(m.Dir+"/large", strings.Repeat("x", protocol.MaxAttachment+1))
	m.WriteFile(m.Dir+"/full", strings.Repeat("0123456789", protocol.MaxAttached/100+1)) // ten of these are too much
	picture, _ := controlPicture(m)
	harness.Contains(t, m.Refused("send", s.ID, "x", "--file", m.Dir+"/large"), "large is over 5 MiB")
	harness.Contains(t, m.Refused("send", s.ID, "x", "--file", m.Dir+"/absent"), "no such file")
	_, err := harness.TryCall(m, protocol.Upload, protocol.UploadArgs{Name: "../escape"})
	expect.Code(t, err, protocol.CodeInvalid)
	half := harness.Call(m, protocol.Upload, protocol.UploadArgs{Name: "half", Size: 6, Data: "YWJj"})
	_, err = harness.TryCall(m, protocol.Send, protocol.SendArgs{
		Session: s.ID, Text: "x", Attachments: []string{half.ID},
	})
	expect.Code(t, err, protocol.CodeNotFound)

	m.Run("send", s.ID, "these", "--file", m.Dir+"/full", "--file", picture)
	items := m.AwaitTurns(s.ID, 2)
	expect.Equal(t, "prompts", items.Text(protocol.KindUser), "hello\nthese")
	harness.Contains(t, items.Text(protocol.KindNotice), "cannot be shown shot.png")
	expect.Counted(m, "images_sent_as_files", 1)
	full := items.Of(protocol.KindUser)[1].Attachments[0]
	kept := m.Paths.Attachments() + "/" + s.ID + "/" + full.ID + "/full"
	harness.Contains(t, m.FakeInput(), kept)
	expect.Equal(t, "the agent's copy is whole", m.ReadFile(kept) == m.ReadFile(m.Dir, "full"), true)
	for n, refusal := range map[int]string{10: "over 10 MiB together", 11: "may have 10 files"} {
		_, err = harness.TryCall(m, protocol.Send, protocol.SendArgs{
			Session: s.ID, Text: "x", Attachments: slices.Repeat([]string{full.ID}, n),
		})
		harness.Contains(t, fmt.Sprint(err), refusal)
	}
	expect.Equal(t, "second piece",
		harness.Call(m, protocol.Download, protocol.DownloadArgs{Session: s.ID, ID: full.ID}).Next, protocol.MaxPiece)
	last := harness.Call(m, protocol.Download, protocol.DownloadArgs{Session: s.ID, ID: full.ID, Offset: full.Size - 3})
	expect.Equal(t, "last piece", last, protocol.Piece{Data: base64.StdEncoding.EncodeToString([]byte("789"))})

	for range 100 {
		harness.Call(m, protocol.Upload, protocol.UploadArgs{Name: "abandoned", Size: 1})
	}
	expect.Counted(m, "uploads_dropped", 1)
	expect.NoFile(t, m.Paths.Attachments(), "waiting", half.ID+".part")

	for _, name := range []string{"src/Main.go", "src/domain.go", "main.log"} {
		m.WriteFile(s.Dir+"/"+name, "")
	}
	m.WriteFile(s.Dir+"/.gitignore", "*.log\n")
	for typed, want := range map[string]string{
		"@main": "@src/Main.go @src/domain.go", "@sr": "@src/ @src/Main.go @src/domain.go", "@../": "",
	} {
		offered, _, _ := strings.Cut(m.Run("__complete", "send", s.ID, "see", typed), ":")
		expect.Equal(t, "files for "+typed, strings.Join(strings.Fields(offered), " "), want)
	}
	m.Git(s.Dir, "clean", "-fdx")
	m.Run("rm", s.ID)
	m.Run("trash", "purge", s.ID)
	expect.NoFile(t, kept)
}
