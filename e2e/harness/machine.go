package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"rcd/internal/state/home"
)

// The agents that a Machine offers.
const (
	Fake   = "fake"   // plays scripts by itself; light, and able to misbehave
	Demo   = "demo"   // built into rcd
	Claude = "claude" // the pinned Claude Code, after UseClaude
)

// DummyKey is the only credential on a Machine.
const DummyKey = "sk-ant-dummy-key"

// basics is all that a Machine's PATH takes from this system, so that an agent
// installed here is never found.
const basics = `awk basename bash cat chmod cp cut date dirname echo env false find git grep head id kill ln ls
	mkdir mkfifo mktemp mv nohup printf ps readlink rm sed seq setsid sh sleep sort tail tee
		test touch tr true uname wc xargs`

// A Machine is a user's account with rcd on its PATH and one git repository.
type Machine struct {
	T     testing.TB
	Dir   string     // holds everything below
	Home  string     // HOME
	Bin   string     // the only folder on PATH
	Repo  string     // has one commit on main, with README.md; commands run here
	Paths home.Paths // RCD_HOME
	// Env is the whole environment of every command. Change it before Start.
	Env   map[string]string
	Model *Model

	daemon *daemon
}

// New makes a Machine on which no daemon runs yet.
func New(t testing.TB) *Machine {
	t.Helper()
	dir, err := os.MkdirTemp("", "rcd-e2e-")
	Check(t, err)
	m := &Machine{T: t, Dir: dir, Home: dir + "/home", Bin: dir + "/bin", Model: newModel(t)}
	m.Env = map[string]string{
		"HOME": m.Home, "PATH": m.Bin, "TMPDIR": dir + "/tmp", "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1",
		"GORACE":             "atexit_sleep_ms=0 log_path=" + dir + "/race",
		"ANTHROPIC_BASE_URL": m.Model.URL,
	}
	t.Cleanup(m.cleanup)
	for _, folder := range []string{m.Home, m.Bin, m.Env["TMPDIR"]} {
		Check(t, os.Mkdir(folder, 0o700))
	}
	for name := range strings.FieldsSeq(basics) {
		if path, err := exec.LookPath(name); err == nil {
			m.Link(name, path)
		}
	}
	self, err := os.Executable()
	Check(t, err)
	m.Link(fakeProgram, self)
	m.Link("rcd", binaryFor(t))
	m.SetHome(dir + "/rcd")
	m.WriteFile(m.Home+"/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	m.Repo = m.NewRepo("repo")
	return m
}

// SetHome makes dir the RCD_HOME, with a new config.toml.
func (m *Machine) SetHome(dir string) {
	m.T.Helper()
	m.Env["RCD_HOME"], m.Paths = dir, home.Paths{Config: dir, State: dir, User: m.Home}
	m.Configure("")
}

// Configure replaces config.toml with settings and the fake agent's entry.
func (m *Machine) Configure(settings string) {
	m.T.Helper()
	m.WriteFile(m.Paths.ConfigFile(), fmt.Sprintf("%s\n[agents.%s]\nprotocol = \"claude\"\ncommand = [%q]\n",
		settings, Fake, filepath.Join(m.Bin, fakeProgram)))
}

// UseClaude puts the pinned Claude Code on PATH, logged in to the scripted model.
func (m *Machine) UseClaude() {
	m.T.Helper()
	m.Link(Claude, NeedClaude(m.T))
	m.Env["ANTHROPIC_API_KEY"], m.Env["SHELL"] = DummyKey, m.Bin+"/bash"
	for _, name := range []string{
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY",
	} {
		m.Env[name] = "1"
	}
}

// OnboardClaude gives the answers that Claude Code's terminal program asks for on its first run in the Repo.
func (m *Machine) OnboardClaude() {
	m.WriteFile(m.Home+"/.claude.json", asJSON(object{
		"hasCompletedOnboarding": true, "theme": "dark",
		"customApiKeyResponses": object{"approved": []string{DummyKey}},
		"projects":              object{m.Repo: object{"hasTrustDialogAccepted": true}},
	}))
}

// Link puts the program at path on PATH, in place of any other of that name.
func (m *Machine) Link(name, path string) {
	m.T.Helper()
	_ = os.Remove(filepath.Join(m.Bin, name))
	Check(m.T, os.Symlink(path, filepath.Join(m.Bin, name)))
}

// NewRepo makes another repository like Repo and returns its path.
func (m *Machine) NewRepo(name string) string {
	m.T.Helper()
	dir := filepath.Join(m.Dir, name)
	m.WriteFile(dir+"/README.md", "# Example\n")
	m.Git(dir, "init", "-q", "-b", "main")
	m.Git(dir, "add", ".")
	m.Git(dir, "commit", "-q", "-m", "Start")
	return dir
}

// Git runs git in dir and returns its trimmed output.
func (m *Machine) Git(dir string, args ...string) string {
	m.T.Helper()
	return m.succeed(m.Program("git", append([]string{"-C", dir}, args...)...))
}

// WriteFile writes a private file, making its folders.
func (m *Machine) WriteFile(path, text string) {
	m.T.Helper()
	Check(m.T, os.MkdirAll(filepath.Dir(path), 0o700))
	// A child that another test forked now would hold the file open, and then it could not be executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Check(m.T, os.WriteFile(path, []byte(text), 0o600))
}

// ReadFile returns the text of the file at the joined path.
func (m *Machine) ReadFile(path ...string) string {
	m.T.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	Check(m.T, err)
	return string(data)
}

// Exists reports whether there is a file at the joined path.
func Exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return !errors.Is(err, fs.ErrNotExist)
}

// Program prepares a program, by path or from the Machine's PATH, to run in
// Repo with Env. It is killed when the test ends.
func (m *Machine) Program(name string, args ...string) *exec.Cmd {
	return m.program(m.T.Context(), name, args...)
}

func (m *Machine) program(ctx context.Context, name string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(name) {
		name = filepath.Join(m.Bin, name)
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.WaitDelay = m.Repo, Patience
	for name, value := range m.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// Command prepares rcd with args, for a test that sets its Dir, Stdin or terminal.
func (m *Machine) Command(args ...string) *exec.Cmd { return m.Program("rcd", args...) }

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Finish runs cmd to its end, whatever its exit code.
func (m *Machine) Finish(cmd *exec.Cmd) Result {
	m.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	Check(m.T, cmd.Start())
	watchdog := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait()
	if !watchdog.Stop() {
		m.T.Fatalf("%.200q did not end\n%s%s", cmd.Args[1:], &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (m *Machine) succeed(cmd *exec.Cmd) string {
	m.T.Helper()
	r := m.Finish(cmd)
	if r.Code != 0 {
		m.T.Fatalf("%s %.200q exited with %d\n%s%s", filepath.Base(cmd.Path), cmd.Args[1:], r.Code, r.Stdout, r.Stderr)
	}
	return strings.TrimSpace(r.Stdout)
}

// Try runs rcd, whatever its exit code.
func (m *Machine) Try(args ...string) Result {
	m.T.Helper()
	return m.Finish(m.Command(args...))
}

// Run runs rcd, which must succeed, and returns its trimmed standard output.
func (m *Machine) Run(args ...string) string {
	m.T.Helper()
	return m.succeed(m.Command(args...))
}

// Refused runs rcd, which must fail, and returns its standard error.
func (m *Machine) Refused(args ...string) string {
	m.T.Helper()
	r := m.Try(args...)
	if r.Code == 0 {
		m.T.Fatalf("rcd %.200q succeeded, want a refusal\n%s%s", args, r.Stdout, r.Stderr)
	}
	return r.Stderr
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Contains fails the test unless text has each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.4000s", part, text)
		}
	}
}

// RunJSON runs rcd, which must succeed, and decodes its output.
func RunJSON[T any](m *Machine, args ...string) (value T) {
	m.T.Helper()
	Check(m.T, json.Unmarshal([]byte(m.Run(args...)), &value))
	return value
}

// TryJSON runs rcd with --json, whatever its exit code, and decodes its output.
func TryJSON[T any](m *Machine, args ...string) (value T) {
	m.T.Helper()
	Check(m.T, json.Unmarshal([]byte(m.Try(append(args, "--json")...).Stdout), &value))
	return value
}
