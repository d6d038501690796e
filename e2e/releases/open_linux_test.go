package releases

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/internal/pointer"
	"rcd/internal/protocol"
)

// releaseProject is the workspace that the stored journals name.
const releaseProject = "/mnt/project"

// releaseFiles leaves out the machine's key, since no private key belongs in a repository.
var releaseFiles = []string{"config.toml", "consent.json", "journal.db", "pointer.json"}

// An exchange is a command and the result that a release gave it.
type exchange struct {
	Op     string          `json:"op"`
	Args   json.RawMessage `json:"args"`
	Result any             `json:"result"`
}

// TestReleasesStillOpen runs this build on what each release stored. RCD_RECORD=NAME adds this build to them.
func TestReleasesStillOpen(t *testing.T) {
	t.Parallel()
	harness.Check(t, syscall.Mount("tmpfs", filepath.Dir(releaseProject), "tmpfs", 0, ""))
	harness.Check(t, os.Mkdir(releaseProject, 0o700))
	releases := filepath.Join(harness.Root(), "e2e/releases/testdata")
	if name := os.Getenv("RCD_RECORD"); name != "" {
		recordRelease(t, filepath.Join(releases, name))
		recordWork(t, filepath.Join(releases, name))
	}
	stored, err := os.ReadDir(releases)
	harness.Check(t, err)
	for _, release := range stored {
		dir := filepath.Join(releases, release.Name())
		t.Run(release.Name(), func(t *testing.T) { openRelease(t, dir) })
		if release.Name() == "0.1.0" { // it was recorded without any work
			continue
		}
		t.Run(release.Name()+" work", func(t *testing.T) { openWork(t, dir, workShop, "") })
		t.Run(release.Name()+" work after a move", func(t *testing.T) { openWork(t, dir, workTop+"/moved", "") })
		t.Run(release.Name()+" work after git gc", func(t *testing.T) {
			openWork(t, dir, workShop, "git reflog expire --expire=now --all; git gc -q --prune=now")
		})
	}
}

func openRelease(t *testing.T, dir string) {
	m := startOnRelease(t, dir)
	for line := range strings.Lines(m.ReadFile(dir, "protocol.jsonl")) {
		var then exchange
		harness.Check(t, json.Unmarshal([]byte(line), &then))
		expectKept(t, then.Op, ask(m, then.Op, then.Args).Result, then.Result)
	}
	expectSearchable(m)

	// Only the pointer's date and machine are made current.
	var fields map[string]any
	harness.Check(t, json.Unmarshal([]byte(m.ReadFile(dir, "pointer.json")), &fields))
	fields["updated"], fields["machine_id"] = time.Now(), m.Status().ID
	m.Shutdown()
	current, err := json.Marshal(fields)
	harness.Check(t, err)
	m.WriteFile(m.Paths.Pointer(), string(current))
	listed, err := pointer.Read(m.Paths.Pointer())
	harness.Check(t, err)
	m.Start(releaseProject, "--continue")
	id := listed.Sessions[0].ID
	m.AwaitState(id, protocol.Idle)
	m.Send(id, "after the upgrade")
	m.AllowNext(id)
	m.AwaitTurns(id, 3)
	harness.Contains(t, m.ReadFile(releaseProject, "rcd-demo.md"), "after the upgrade")
}

// expectSearchable looks for the first prompt of each stored session that has one.
func expectSearchable(m *harness.Machine) {
	searched := 0
	for _, s := range harness.RunJSON[[]protocol.Session](m, "ls", "--json") {
		if prompts := m.Transcript(s.ID).Of(protocol.KindUser); len(prompts) > 0 {
			harness.Contains(m.T, m.Run("search", "--json", "--", prompts[0].Text), `"item":"`+prompts[0].ID)
			searched++
		}
	}
	if searched == 0 {
		m.T.Error("the release stored no prompt")
	}
}

func startOnRelease(t *testing.T, dir string) *harness.Machine {
	m := harness.New(t)
	for _, name := range releaseFiles {
		m.WriteFile(filepath.Join(m.Paths.State, name), m.ReadFile(dir, name))
	}
	m.Start(releaseProject)
	return m
}

func recordRelease(t *testing.T, dir string) {
	m := harness.New(t)
	m.SetHome("/mnt/rcd") // the journal names it
	m.WriteFile(m.Paths.ConfigFile(),
		"version = 1\nagent = \"demo\"\napproval_timeout = \"30m\"\nkeep_awake = false\n\n"+
			"[agents.mine]\nprotocol = \"acp\"\ncommand = [\"/opt/mine\", \"--acp\"]\n")
	m.Start(releaseProject)
	id := m.Run("new", "--dir", releaseProject, "--title", "Café 日本", "allowed")
	m.AllowNext(id)
	m.AwaitTurns(id, 1)
	m.Send(id, "denied")
	m.Run("deny", m.AwaitApproval(id).ID, "--reason", "not this one")
	m.AwaitTurns(id, 2)
	m.Signal(syscall.SIGTERM)
	m.AwaitExit()
	for _, name := range releaseFiles {
		m.WriteFile(filepath.Join(dir, name), m.ReadFile(m.Paths.State, name))
	}

	m = startOnRelease(t, dir)
	var transcript strings.Builder
	session := fmt.Sprintf(`{"session":%q}`, id)
	for _, command := range [][2]string{
		{"history", session}, {"session.list", "{}"}, {"session.get", session}, {"audit", session},
		{"session.rename", fmt.Sprintf(`{"session":%q,"title":"Renamed"}`, id)},
	} {
		harness.Check(t, json.NewEncoder(&transcript).Encode(ask(m, command[0], json.RawMessage(command[1]))))
	}
	m.WriteFile(filepath.Join(dir, "protocol.jsonl"), transcript.String())
	m.Shutdown()
}

func ask(m *harness.Machine, op string, args json.RawMessage) exchange {
	m.T.Helper()
	c, answered := m.Dial(), exchange{Op: op, Args: args}
	command, err := c.Command(op, args)
	harness.Check(m.T, err)
	harness.Check(m.T, c.Do(m.T.Context(), command, &answered.Result))
	return answered
}

// expectKept fails unless now has all that then had. It may have more fields and capabilities.
func expectKept(t testing.TB, path string, now, then any) {
	t.Helper()
	fields, isObject := now.(map[string]any)
	list, _ := now.([]any)
	if old, ok := then.([]any); ok && strings.HasSuffix(path, ".capabilities") {
		list = slices.DeleteFunc(list, func(name any) bool { return !slices.Contains(old, name) })
	}
	if old, ok := then.(map[string]any); ok && isObject {
		delete(old, "changes") // counted from the files, some time after a start
		for name, value := range old {
			expectKept(t, path+"."+name, fields[name], value)
		}
	} else if old, ok := then.([]any); ok && len(old) == len(list) {
		for i, value := range old {
			expectKept(t, fmt.Sprintf("%s[%d]", path, i), list[i], value)
		}
	} else if seq, ok := now.(float64); ok && path == "history.seq" && seq >= then.(float64) {
		return // the sequence jumps after a reboot
	} else if !reflect.DeepEqual(now, then) {
		t.Errorf("%s is now %v, and was %v", path, now, then)
	}
}
