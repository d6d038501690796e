package cli

import (
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

func TestSessionCommandsAsAScriptUsesThem(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Start()
	const escape = "\x1b]0;owned\a"
	id := m.Run("new", "--agent", harness.Fake, "--title", "Fix it",
		harness.Script(harness.Bash("touch made # "+escape)))
	m.Run("wait", "fix-it", "--for", "waiting")
	listed := harness.TryJSON[[]struct {
		ID, Title, State, Agent, Dir, Branch, Activity string
		PID                                            int
		Approvals                                      []struct {
			ID, Tool string
			Input    struct{ Command string }
		}
	}](m, "ls")[0]
	if listed.ID != id || listed.Title != "Fix it" || listed.State != "waiting" || listed.Agent != harness.Fake ||
		listed.Branch != "rcd/fix-it" ||
		listed.Activity == "" || !harness.Alive(listed.PID) || listed.Approvals[0].Tool != "Bash" ||
		listed.Approvals[0].Input.Command != "touch made # "+escape {
		t.Errorf("ls --json gave %+v", listed)
	}
	approval := listed.Approvals[0].ID
	m.Run("rename", strings.ToUpper(id[:6]), "Red", escape)
	m.Run("send", id, "queued", escape)
	shown := m.Run("ls") + m.Run("queue", id) + m.Run("log", id)
	harness.Contains(t, shown, approval, " fix-it ", "Red", "1 in the queue", `queued \x1b]0;owned`)
	if strings.ContainsAny(shown, "\x1b\a") {
		t.Errorf("a control character got through:\n%q", shown)
	}

	spare := m.Send(id, "a spare")
	expect.Equal(t, "the prompt taken by a prefix",
		m.Run("queue", id, "--take", strings.ToUpper(spare[:10])), "a spare")

	cliRefusal(m, []string{"approve", approval, "--input", "{oops"}, "not JSON", "still open")
	cliRefusal(m, []string{"approve", id}, "no terminal", approval)
	if code := m.Try("wait", id, "--for", "idle", "--timeout", "50ms").Code; code != 124 {
		t.Errorf("a timeout exits with %d", code)
	}
	w := tmux.Open(m, 80, 24, "rcd", "approve", "fix-it")
	w.Await(`touch made # \x1b]0;owned`, "Allow it?")
	w.Enter("y")
	w.Await("[exit 0]")
	m.Run("wait", id, "--for", "idle")
	if turns := m.Transcript(id).Of(protocol.KindTurnEnd); len(turns) != 2 || !harness.Exists(listed.Dir, "made") {
		t.Errorf("idle after %d turns of 2, or the command did not run", len(turns))
	}
	cliRefusal(m, []string{"deny", approval}, "already")

	m.Run("send", id, harness.Script(harness.Raw(1, `{"type":"result","is_error":true,"result":"Out of credit."}`),
		harness.Hold("never")))
	if result := m.Try("wait", id); result.Code != 0 || !strings.Contains(result.Stderr, "Out of credit.") {
		t.Errorf("after a failed turn, wait gave %+v", result)
	}
	harness.Contains(t, m.Run("ls"), "the turn failed", "Out of credit.")

	m.Run("stop", id)
	stopped := m.Try("wait", id).Code
	m.Run("send", id, harness.Script(harness.Exit(7)))
	if failed := m.Try("wait", id).Code; stopped != 4 || failed != 3 || harness.Alive(listed.PID) {
		t.Errorf("wait exits with %d when stopped and %d when failed", stopped, failed)
	}
}

func TestAWrongWordIsRefusedAndTheShellOffersTheRightOnes(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	cliRefusal(m, []string{"ls"}, "not running", "rcd run")
	m.Start("--mode", "same-dir")
	// Of at most seventeen ids, two begin with the same hexadecimal digit.
	var shared string
	for seen := map[byte]bool{}; shared == ""; {
		id := m.Run("new", "--agent", harness.Demo, "--title", "Fix it")
		m.Run("stop", id)
		if seen[id[0]] {
			shared = id[:1]
		}
		seen[id[0]] = true
	}
	for args, parts := range map[string][]string{
		"log " + shared:              {"ambiguous", "whole id"},
		"attach nope":                {`no session "nope"`, "rcd ls"},
		"send nope hello":            {`no session "nope"`, "rcd ls"},
		"approve nope":               {`no approval "nope"`},
		"wait fix-it --for done":     {`"done"`, "idle"},
		"send fix-it":                {"TEXT is missing", "rcd send ID TEXT"},
		"wait fix-it idle":           {`"idle" is an argument too many`, "--for STATE"},
		"ls --jsn":                   {"--jsn", "rcd ls --help"},
		"new --wait --attach hi":     {"--attach and --wait cannot be used together", "rcd new --help"},
		"start":                      {"did you mean run?"},
		"stop":                       {"ID is missing", "rcd shutdown"},
		"attach":                     {"ID is missing", "rcd ls"},
		"new fix the --dry-run flag": {"--dry-run", "put -- before"},
		"statsu":                     {"did you mean status"},
		"lsp staus":                  {"did you mean status"},
		"workspaces add":             {"rcd workspaces --help"},
		"../repo":                    {"rcd run ../repo"},
		"completion tcsh":            {"bash|zsh|fish"},
	} {
		cliRefusal(m, strings.Fields(args), parts...)
	}
	harness.Contains(t, m.Run("--help"), "Sessions:\n  a", "When something is wrong:\n  doctor")

	for line, want := range map[string]string{
		"rcd att": "attach", "rcd attach fix-it-2": "fix-it-2", "rcd run --mode sa": "same-dir",
		"rcd new --agent fa": harness.Fake,
	} {
		// The function that is defined here is all that the script needs of the bash-completion package.
		const press = `_get_comp_words_by_ref() {
				words=("${COMP_WORDS[@]}") cword=$COMP_CWORD cur=${words[-1]} prev=${words[-2]}
			}
			source <(rcd completion bash); COMP_WORDS=($1) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
			__start_rcd; echo "${COMPREPLY[@]}"`
		got := m.Finish(m.Program("bash", "-c", press, "bash", line))
		if strings.TrimSpace(got.Stdout) != want {
			t.Errorf("Tab after %q gave %+v, want %s", line, got, want)
		}
	}
}
