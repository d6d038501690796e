package releases

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/workbench"
	"rcd/internal/protocol"
)

// formerCommit is the Makefile's FORMER_COMMIT, which make soak builds.
const formerCommit = "d6bfb17"

const appBuild = `document.querySelector("meta[name=rcd-build]").content`

// An upgrade is a machine in the middle of a day's work on the former build.
type upgrade struct {
	*harness.Machine
	installed string
	listen    []string
	phone     *browser.Phone

	// asking is Claude Code in its third turn, with request open and a prompt queued.
	asking  protocol.Session
	request protocol.Approval
	// talking is Claude Code in the middle of an answer.
	talking protocol.Session

	history     any
	checkpoints []storedCheckpoint
	beforeTurn2 storedRewind
	trashed     storedEntry
}

func TestSoakARunningFormerBuildIsUpgradedAndLosesNothing(t *testing.T) {
	harness.OnlyInSoak(t)
	for name, replace := range map[string]func(*upgrade){
		"by a restart": func(u *upgrade) {
			u.Run("restart")
			u.Model.Release("upgraded")
		},
		"after a crash": func(u *upgrade) {
			u.Kill()
			u.Model.Release("upgraded")
			u.Start(u.listen...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := workOnFormerBuild(t)
			formerApp := u.leaveWordsOnThePhone()

			u.InstallCopy(u.installed)
			harness.Contains(t, u.Run("ls"), "Asking", "Talking") // the new command, to the former daemon
			replace(u)
			expect.Without(t, u.Status().Version, formerCommit)

			u.expectAgentsAdopted()
			u.finishTurnsFromFormerApp()
			u.expectWordsInNewApp(formerApp)
			u.expectWorkKept()
			expect.Equal(t, "problems", fmt.Sprint(u.Status().Problems), "[]")
			u.Shutdown()
			expect.NoProcess(u.Machine)
		})
	}
}

func workOnFormerBuild(t *testing.T) *upgrade {
	former := filepath.Join(harness.Root(), ".cache/former/rcd-"+formerCommit)
	harness.Need(t, harness.Exists(former), "the build of "+formerCommit+" that make soak prepares")
	m := harness.NewWithClaude(t)
	u := &upgrade{Machine: m, installed: m.Dir + "/installed/rcd", listen: []string{"--listen", browser.FreeAddress(t)}}
	m.InstallBuild(former, u.installed)
	m.Start(u.listen...)
	harness.Contains(t, m.Status().Version, formerCommit)

	u.trashed = recordEntry(m, "unfinished", true, m.Repo, `echo done >part.md; git add .; git commit -qm 'Do a part'
		echo staged >list.txt; git add list.txt; echo unstaged >>list.txt; echo loose >loose.md; chmod 750 loose.md`)

	w := workbench.Open(m, "--agent", harness.Claude, "--title", "Asking")
	w.Turn("echo first draft >notes.txt")
	u.beforeTurn2 = beforeTurn(w)
	w.Turn("echo second draft >notes.txt")
	m.Send(w.ID, harness.Script(harness.Say("May I?"), harness.Bash("echo once >>ran"), harness.Say("It has run.")))
	u.request = m.AwaitApproval(w.ID)
	later := harness.Write(w.WorkDir+"/later.txt", "later\n")
	m.Send(w.ID, "queued before "+harness.Script(later, harness.Say("Wrote.")))
	u.asking = m.Session(w.ID)
	u.history = u.askHistory()
	u.checkpoints = describeCheckpoints(m, w.ID)

	id := m.Run("new", "--agent", harness.Claude, "--title", "Talking",
		harness.Script(harness.Say("Before, "), harness.Hold("upgraded"), harness.Say("and after.")))
	m.AwaitText(id, protocol.KindText, "Before,")
	u.talking = m.Session(id)
	return u
}

func (u *upgrade) askHistory() any {
	args := fmt.Sprintf(`{"session":%q}`, u.asking.ID)
	return ask(u.Machine, "history", json.RawMessage(args)).Result.(map[string]any)["items"]
}

// leaveWordsOnThePhone pairs a phone, types in each field that the former app keeps, and returns that app's build.
func (u *upgrade) leaveWordsOnThePhone() string {
	phone := browser.Pair(u.Machine)
	u.phone = phone
	phone.Await(`navigator.serviceWorker.controller`)
	browser.Eval[bool](phone,
		`navigator.serviceWorker.addEventListener("controllerchange", () => { globalThis.newWorker = true }), true`)
	phone.Tap("New session")
	phone.Type("Prompt", "a task for later")
	phone.Tap("Back")
	browser.Enter(phone, "Asking")
	phone.Tap("Changes")
	phone.TapText("notes.txt")
	phone.TapText("second draft")
	phone.Type("Comment", "a comment not yet sent")
	phone.Tap("Save comment")
	phone.Tap("Back")
	phone.Tap("Back")
	phone.Type("Message", "an unsent draft")
	return browser.Eval[string](phone, appBuild)
}

func (u *upgrade) expectAgentsAdopted() {
	t, now := u.T, u.Session(u.asking.ID)
	expect.Equal(t, "the agents", [2]int{now.PID, u.Session(u.talking.ID).PID}, [2]int{u.asking.PID, u.talking.PID})
	expect.Equal(t, "the open request", u.AwaitApproval(now.ID).ID, u.request.ID)
	expect.Equal(t, "its deadline", u.AwaitApproval(now.ID).Expires.Unix(), u.request.Expires.Unix())
	expectStored(t, "the queue", now.Queue, u.asking.Queue)
	expectKept(t, "the transcript", u.askHistory(), u.history)
	expectStored(t, "the checkpoints", describeCheckpoints(u.Machine, now.ID), u.checkpoints)
	expect.NoFile(t, now.Dir, "ran")

	answer := u.AwaitTurns(u.talking.ID, 1)
	expect.Outcomes(t, answer, protocol.TurnDone)
	expect.Equal(t, "the answer", answer.Text(protocol.KindText), "Before, and after.")
}

// finishTurnsFromFormerApp uses the page that is still open, since it is not replaced while it holds a draft.
func (u *upgrade) finishTurnsFromFormerApp() {
	u.phone.Tap("Allow")
	u.phone.See("It has run.", "Write needs your approval")
	u.phone.Tap("Allow")
	u.phone.See("Wrote.")
	done := protocol.TurnDone
	expect.Outcomes(u.T, u.AwaitTurns(u.asking.ID, 4), done, done, done, done)
	expect.Equal(u.T, "the runs of the allowed command", u.ReadFile(u.asking.Dir, "ran"), "once\n")
	expect.Equal(u.T, "times the queued prompt was heard", strings.Count(u.Model.Last().Messages, "queued before"), 1)
}

func (u *upgrade) expectWordsInNewApp(formerApp string) {
	phone := u.phone
	phone.Await("globalThis.newWorker")
	expect.Equal(u.T, "the app while a draft is on the screen", browser.Eval[string](phone, appBuild), formerApp)
	phone.AwaitReload(`document.querySelector("[aria-label=Back]").click()`)
	phone.Await(fmt.Sprintf("%s !== %q", appBuild, formerApp))
	phone.See("Connected")
	phone.Check("upgraded-inbox")

	phone.Tap("New session")
	expect.Equal(u.T, "the draft of a new session", phone.Value("Prompt"), "a task for later")
	phone.Tap("Back")
	browser.Enter(phone, "Asking")
	expect.Equal(u.T, "the draft", phone.Value("Message"), "an unsent draft")
	phone.Check("upgraded-session")
	phone.Tap("Send")
	u.AwaitTurns(u.asking.ID, 5)
	phone.Tap("Changes")
	phone.Tap("Send 1 comment")
	phone.Tap("Send to the agent")
	u.AwaitTurns(u.asking.ID, 6)
	harness.Contains(u.T, u.Model.Last().Messages, "first draft", "an unsent draft", "a comment not yet sent")
	expect.Equal(u.T, "the agent", u.AwaitState(u.asking.ID, protocol.Idle).PID, u.asking.PID)
}

// expectWorkKept also uses what the former build lacked, on the session that it made.
func (u *upgrade) expectWorkKept() {
	id := u.asking.ID
	harness.Contains(u.T, u.Run("search", "--json", "May"), id)
	expect.Equal(u.T, "a command's output", u.Run("exec", id, "--", "cat", "later.txt"), "later")

	u.Run("rewind", "--yes", id, fmt.Sprint(u.beforeTurn2.Checkpoint))
	files, _ := readFolder(u.T, u.asking.Dir)
	expectStored(u.T, "the files before the second turn", files, u.beforeTurn2.Files)
	u.Run("commit", "--yes", "-m", "Take notes", id)
	u.Run("merge", id)
	expect.Equal(u.T, "what landed", u.Git(u.Repo, "show", "main:notes.txt"), "first draft")

	then := u.trashed
	u.Run("restore", then.Slug)
	expectStored(u.T, "the restored entry", describeEntry(u.Machine, then.Slug, then.Dir, then.HoldsWork), then)

	u.Run("stop", u.talking.ID)
	expect.Ended(u.T, u.talking.PID)
	u.PlayTurn(u.talking.ID, harness.Say("Resumed."))
	harness.Contains(u.T, u.Model.Last().Messages, "and after.")
}
