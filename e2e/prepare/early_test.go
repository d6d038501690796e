package prepare

import (
	"fmt"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

const (
	task = "Fix the login, which fails whenever a name has an accent"
	slug = "fix-the-login-which-fails-whenever-a"
	// noteSetup leaves what it saw in the worktree, and a line in HOME for each run.
	noteSetup = `setup = 'echo "$RCD_BRANCH $PWD" >set-up; echo ran >>"$HOME/setups"'`
)

// withSetup returns a running machine on which code may run early, with a setup and an included file.
func withSetup(t *testing.T, settings string) *harness.Machine {
	t.Parallel()
	m := harness.New(t)
	m.UseSandbox()
	m.Configure(startEarly)
	m.CommitFiles(m.Repo, ".rcd.toml", settings, ".gitignore", ".env\nset-up\n", ".worktreeinclude", ".env\n")
	m.PutFiles(m.Repo, ".env", "first\n")
	m.Start()
	return m
}

func TestWithLeaveTheSetupAndTheAgentStartEarlyAndUnseen(t *testing.T) {
	m := withSetup(t, noteSetup)
	p := newTypist(m, harness.Fake)
	p.types(task[:45])
	awaitAgent(m)
	expect.Equal(t, "sessions", len(harness.RunJSON[[]protocol.Session](m, "ls", "--json")), 0)
	harness.Contains(t, m.Refused("log", slug), "no session")

	s := p.starts(task)
	m.AwaitCount("preparations_used", 1)
	m.AwaitTurns(s.ID, 1)
	expect.Equal(t, "setups", m.ReadFile(m.Home, "setups"), "ran\n")
	expect.Equal(t, "title", s.Title, task)
	expectOrdinary(p, s.ID)
}

func TestADroppedLinkLeavesNothingOfARunningSetup(t *testing.T) {
	m := withSetup(t, `setup = 'git commit -q --allow-empty -m Setup; touch set-up; sleep 600'`)
	p := newTypist(m, harness.Fake)
	p.types(task)
	awaitFile(m, "*/"+slug+"/set-up")
	p.conn.Close()
	m.AwaitCount("preparations_abandoned", 1)
	expectNothing(m)
}

func TestSoakEveryEndingLeavesNothing(t *testing.T) {
	harness.OnlyInSoak(t)
	endings := map[string]func(*typist){
		"left": func(p *typist) {
			p.leaves()
			p.m.AwaitCount("preparations_abandoned", 1)
		},
		"workspace closed": func(p *typist) {
			harness.Call(p.m, protocol.RemoveWorkspace, protocol.WorkspaceArgs{Dir: p.m.Repo})
		},
		"shutdown": func(p *typist) { p.m.Shutdown() },
		"restart":  func(p *typist) { p.m.Run("restart") },
		"killed": func(p *typist) {
			p.m.Kill()
			p.m.Start()
		},
	}
	for name, end := range endings {
		for _, confined := range []bool{false, true} {
			for _, inSetup := range []bool{false, true} {
				t.Run(fmt.Sprint(name, ",confined=", confined, ",inSetup=", inSetup), func(t *testing.T) {
					m := withSetup(t, fmt.Sprintf(`setup = 'touch set-up; ! %t || sleep 600'`, inSetup))
					p := newTypist(m, harness.Fake)
					p.args.Confined = confined
					p.types(task)
					awaitFile(m, "*/"+slug+"/set-up")
					if !inSetup {
						awaitAgent(m)
						hasStore := func() bool { return filesUnder(m.Paths.Checkpoints()) != "" }
						harness.Eventually(t, "the warm-up", hasStore)
					}
					end(p)
					expectNothing(m)
				})
			}
		}
	}
}

func TestSoakWhateverHasChangedIsPreparedAfresh(t *testing.T) {
	harness.OnlyInSoak(t)
	for name, change := range map[string]func(*harness.Machine, *typist){
		"the base's commit": func(m *harness.Machine, _ *typist) { m.CommitFiles(m.Repo, "README.md", "newer\n") },
		"the branch":        func(m *harness.Machine, _ *typist) { m.Git(m.Repo, "switch", "-qc", "other") },
		"an included file":  func(m *harness.Machine, _ *typist) { m.PutFiles(m.Repo, ".env", "the second\n") },
		"the setup":         func(m *harness.Machine, _ *typist) { m.PutFiles(m.Repo, ".rcd.toml", "") },
		"instructions":      func(m *harness.Machine, _ *typist) { m.PutFiles(m.Repo, "CLAUDE.md", "Be brief.") },
		"the user's settings": func(m *harness.Machine, _ *typist) {
			m.PutFiles(m.Home, ".claude/settings.json", "{}")
		},
		"the model":       func(_ *harness.Machine, p *typist) { p.args.Model = "opus" },
		"the mode":        func(_ *harness.Machine, p *typist) { p.args.PermissionMode = "plan" },
		"the agent":       func(_ *harness.Machine, p *typist) { p.args.Agent = "demo" },
		"the name":        func(_ *harness.Machine, p *typist) { p.args.Title = "Accents" },
		"the confinement": func(_ *harness.Machine, p *typist) { p.args.Confined = true },
	} {
		t.Run(name, func(t *testing.T) {
			m := withSetup(t, `setup = 'echo "$RCD_BRANCH" >set-up'`)
			p := newTypist(m, harness.Fake)
			p.types(task)
			awaitAgent(m)
			change(m, p)
			s := p.starts(task)
			m.AwaitCount("preparations_stale", 1)
			if p.args.Title == "" {
				expect.Equal(t, "name", s.Slug, slug)
			}
			if p.args.Agent == harness.Fake && p.args.PermissionMode == "" { // the fake agent takes no mode
				expectOrdinary(p, s.ID)
			}
		})
	}
}

func TestSoakAConfinedSessionStartsWithTheUsersLatestSettings(t *testing.T) {
	harness.OnlyInSoak(t)
	for name, change := range map[string]func(*harness.Machine){
		"global git": func(m *harness.Machine) { m.Git(m.Repo, "config", "--global", "user.name", "new") },
		"local git":  func(m *harness.Machine) { m.Git(m.Repo, "config", "user.name", "new") },
		"npm":        func(m *harness.Machine) { m.PutFiles(m.Home, ".npmrc", "tag=new") },
	} {
		t.Run(name, func(t *testing.T) {
			m := withSetup(t, "")
			p := newTypist(m, harness.Fake)
			p.args.Confined = true
			p.types(task)
			awaitAgent(m)
			change(m)
			s := p.starts(task)
			seen := m.Run("exec", s.ID, "--", "sh", "-c", `git config user.name; cat "$HOME/.npmrc"; true`)
			harness.Contains(t, seen, "new")
		})
	}
}

func TestSoakAnotherStartGetsTheNameThatAPreparationHad(t *testing.T) {
	harness.OnlyInSoak(t)
	m := withSetup(t, noteSetup)
	p := newTypist(m, harness.Fake)
	p.types(task)
	awaitAgent(m)
	expect.Equal(t, "the first", m.Session(m.NewSession(harness.Fake, task)).Slug, slug)
	expect.Equal(t, "the second", p.starts(task).Slug, slug+"-2")
}

func TestSoakASetupThatFailedEarlyIsRunAgain(t *testing.T) {
	harness.OnlyInSoak(t)
	m := withSetup(t, `setup = 'test -e "$HOME/mended"'`)
	p := newTypist(m, harness.Fake)
	p.types(task)
	harness.Eventually(t, "the setup to fail", func() bool { return prepared(m, `"setup":"failed"`) })
	m.PutFiles(m.Home, "mended", "")
	s := p.starts(task)
	m.AwaitCount("preparations_stale", 1)
	expectOrdinary(p, s.ID)
}

func TestSoakASetupWithATeardownWaitsForStart(t *testing.T) {
	harness.OnlyInSoak(t)
	m := withSetup(t, noteSetup+"\nteardown = 'true'")
	p := newTypist(m, harness.Fake)
	p.types(task)
	harness.Eventually(t, "a worktree", func() bool { return prepared(m, `"setup":"running"`) })
	p.leaves()
	m.AwaitCount("preparations_abandoned", 1)
	expect.Equal(t, "the setup ran", harness.Exists(m.Home, "setups"), false)

	p.types(task)
	harness.Eventually(t, "a worktree", func() bool { return prepared(m, `"setup":"running"`) })
	m.AwaitTurns(p.starts(task).ID, 1)
	m.AwaitCount("preparations_used", 1)
	expect.Equal(t, "setups", m.ReadFile(m.Home, "setups"), "ran\n")
}

func TestSoakAPreparationTakesNoAgentsPlace(t *testing.T) {
	harness.OnlyInSoak(t)
	const maxAgents = 32
	m := harness.Started(t, startEarly)
	p := newTypist(m, harness.Fake)
	p.types(task)
	awaitAgent(m)
	for range maxAgents {
		m.NewSession(harness.Fake, "")
	}
	_, err := p.tryStart()
	harness.Contains(t, fmt.Sprint(err), "32 agents are running")
	expect.Equal(t, "its branch", m.Git(m.Repo, "branch", "--list", "rcd/"+slug), "")
}

// A preparation's name can be any word, and a receipt that has the same word must outlive it.
func TestSoakARepeatedStartMakesOneSession(t *testing.T) {
	harness.OnlyInSoak(t)
	m := withSetup(t, noteSetup)
	p := newTypist(m, harness.Fake)
	p.types(task)
	awaitAgent(m)
	start, err := p.conn.Command(protocol.NewSession.Name, p.args)
	harness.Check(t, err)
	send := func() (created protocol.Created) {
		harness.Check(t, p.conn.Do(t.Context(), start, &created))
		return created
	}
	first := send()
	m.AwaitCount("preparations_used", 1)
	p.types("id")
	awaitAgent(m)
	p.leaves()
	m.AwaitCount("preparations_abandoned", 1)
	expect.Equal(t, "the second answer", send().ID, first.ID)
	expect.Equal(t, "sessions", len(harness.RunJSON[[]protocol.Session](m, "ls", "--json")), 1)
}
