package app

import (
	"slices"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

func sandboxChoices(phone *browser.Phone) string {
	return browser.Eval[string](phone,
		`[...document.querySelector('[aria-label="Sandbox"]').options].map((option) => option.label).join(", ")`)
}

func TestASessionIsConfinedFromThePhoneAndGivenHosts(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.UseSandbox()
	m.Start("--agent", harness.Fake)
	phone := browser.Pair(m)
	phone.Tap("New session")
	phone.See("No tool approvals")
	expect.Equal(t, "choices", sandboxChoices(phone), "Confined, None")
	phone.Choose("Sandbox", "none")
	phone.Reload()
	phone.See("runs with all your rights")
	phone.Choose("Sandbox", "confined")
	phone.Tap("More choices")
	phone.Type("Title", "Fetch")
	phone.Type("Prompt", harness.Script(
		harness.Bash("curl -s http://first.example.test"), harness.Bash("curl -s http://second.example.test"),
		harness.Bash("curl -s http://third.example.test"), harness.Say("Fetched.")))
	phone.Check("sandbox-choice")
	phone.Tap("Start")

	phone.See("Connect to first.example.test?", "· confined")
	phone.Check("sandbox-host-card")
	id := harness.RunJSON[[]protocol.Session](m, "ls", "--json")[0].ID
	terminal := tmux.Open(m, 100, 40, "rcd", "attach", id)
	terminal.Await("sandbox confined", "[y] allow for this session", "[a] always for this workspace")
	terminal.Close()
	phone.Tap("Always for this workspace…")
	phone.Tap("Always for this workspace")
	phone.See("Connect to second.example.test?")
	phone.Tap("Allow for this session")
	phone.See("Connect to third.example.test?")
	phone.Tap("Deny")
	phone.See("Fetched.", "Kept from third.example.test", "Connect to third.example.test · Denied")
	phone.Check("sandbox-refused")

	phone.Tap("Review")
	phone.See("What it may reach", "first.example.test", "second.example.test", m.Session(id).Dir)
	phone.Check("sandbox-reach")
	phone.Tap("Always for this workspace")
	phone.SeeNo("Kept from")
	hosts := harness.Call(m, protocol.GetConfinement, protocol.SessionArgs{Session: id}).Hosts
	for _, want := range []protocol.Host{
		{Name: "first.example.test", Why: protocol.HostForWorkspace},
		{Name: "second.example.test", Why: protocol.HostForSession},
		{Name: "third.example.test", Why: protocol.HostForWorkspace},
	} {
		if !slices.Contains(hosts, want) {
			t.Errorf("%v is missing from %v", want, hosts)
		}
	}
	phone.Tap("Close")
	phone.Tap("Session menu")
	phone.SeeNo("rcd handoff")
	phone.Tap("What it may reach")
	phone.See("third.example.test")
	phone.Tap("Close")
	phone.Tap("Back")
	phone.See("Idle · confined")
}

func TestSoakWhereNoSessionCanBeConfinedThePhoneOffersTheAgentsSandbox(t *testing.T) {
	harness.OnlyInSoak(t)
	t.Parallel()
	m := harness.New(t)
	m.UseClaude()
	m.Start("--agent", harness.Claude)
	why := m.AwaitMachine("the sandbox's trial", func(machine protocol.Machine) bool {
		return machine.Confining != nil
	}).Confining.Unavailable
	phone := browser.Pair(m)
	phone.Tap("New session")
	phone.TapText("Why not Confined?")
	phone.See(why.Message[1:]) // the app may capitalize it
	expect.Equal(t, "choices", sandboxChoices(phone), "None, Sandboxed, Confined (unavailable)")
	phone.Choose("Sandbox", "sandboxed")
	phone.Check("sandbox-unavailable")
	phone.Choose("Agent", harness.Demo)
	expect.Equal(t, "another agent's choices", sandboxChoices(phone), "None, Confined (unavailable)")
	phone.Choose("Agent", harness.Claude)
	phone.Type("Prompt", harness.Script(harness.Bash("touch made"), harness.Say("Made it.")))
	phone.Tap("Start")
	phone.See("needs bwrap")

	m.UseSandbox()
	m.Link("socat", harness.NeedProgram(t, "socat"))
	phone.Tap("Start")
	phone.See("Made it.", "· sandboxed")
	phone.Tap("Back")
	phone.See("Idle · sandboxed")
}
