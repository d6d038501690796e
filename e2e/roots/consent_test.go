package roots

import (
	"os"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/network"
	"rcd/e2e/harness/tmux"
	"rcd/internal/client"
	"rcd/internal/protocol"
	"rcd/internal/remote/transport"
)

func TestOnlyTheDeskAddsARootAndDevicesAreTold(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	root, app := m.Home+"/src", m.NewRepo("home/src/app")
	m.Start("--listen", network.Address())
	ctx, phone := network.NewDevice(m, "pocket", transport.Options{}).Connect(t)

	harness.Contains(t, m.Refused("roots", "add", root), "consent gate", "--yes")
	harness.Contains(t, m.Refused("roots", "add", "--yes", "/"), "whole file system")
	harness.Contains(t, m.Refused("roots", "add", "--yes", m.Paths.State), "rcd's own files")
	_, err := client.Call(ctx, phone, protocol.AddRoot, protocol.RootArgs{Dir: root})
	expect.Code(t, err, protocol.CodeForbidden)
	_, err = client.Call(ctx, phone, protocol.OpenRepository, protocol.OpenRepositoryArgs{Dir: app})
	expect.Code(t, err, protocol.CodeNotFound)
	id := m.NewSession(harness.Fake, harness.Script(harness.Bash("rcd roots add --yes "+root+" 2>said")))
	m.Run("approve", m.AwaitApproval(id).ID)
	m.AwaitTurns(id, 1)
	harness.Contains(t, m.ReadFile(m.Session(id).Dir, "said"), "may only read")
	expect.Equal(t, "roots", m.Run("roots", "--json"), "[]")

	m.Run("roots", "add", "--yes", root)
	m.Run("new", "--agent", harness.Fake, "--dir", app)
	var told []string
	for _, alert := range m.Status().Alerts {
		told = append(told, alert.What)
	}
	harness.Contains(t, strings.Join(told, "\n"), "opened every repository under "+root, "opened the workspace "+app)
	harness.Contains(t, m.Run("audit"), "add_root")

	harness.Contains(t, m.Try("roots", "add", "--yes", m.Repo).Stderr, "only the repositories below it")
	other := m.NewRepo("home/src/other")
	harness.Contains(t, m.Try("roots", "rm", root).Stderr, "stay open", app)
	_, err = client.Call(ctx, phone, protocol.OpenRepository, protocol.OpenRepositoryArgs{Dir: other})
	expect.Code(t, err, protocol.CodeNotFound)
	_, err = client.Call(ctx, phone, protocol.CreateRepository, protocol.CreateRepositoryArgs{Root: root, Name: "new"})
	expect.Code(t, err, protocol.CodeNotFound)
}

func TestThePolicysModesBindRoots(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	root, app := m.Home+"/src", m.NewRepo("home/src/app")
	m.WriteFile(m.Dir+"/etc/rcd/policy.toml", "")
	m.StartCommand(m.Program(harness.NeedProgram(t, "unshare"),
		"--mount", "sh", "-c", `"$0" -n --bind "$1" /etc && exec rcd run --yes --listen 127.0.0.1:0`,
		harness.NeedProgram(t, "mount"), m.Dir+"/etc"))
	m.Run("roots", "add", "--yes", root)
	m.WriteFile(m.Dir+"/etc/rcd/policy.toml", "modes = ['same-dir']")

	harness.Contains(t, m.Refused("roots", "add", "--yes", m.Home), "policy gate", `"worktree"`)
	harness.Contains(t, m.Refused("new", "--dir", app), "policy gate", `"worktree"`)
	_, err := harness.TryCall(m, protocol.CreateRepository, protocol.CreateRepositoryArgs{Root: root, Name: "new"})
	expect.Code(t, err, protocol.CodeGate)
	expect.Equal(t, "workspaces", len(m.Status().Workspaces), 1)
}

func TestNothingLeadsOutOfARoot(t *testing.T) {
	t.Parallel()
	m, root := withRoot(t, "app")
	outside := m.NewRepo("home/src-private")
	m.Git(outside, "worktree", "add", "-q", root+"/linked")
	m.Shell(root, `ln -s ../src-private link; mkdir shell; ln -s ../../src-private/.git shell/.git
		git clone -q app moved; git -C moved config core.worktree `+outside)
	expect.Without(t, " "+listed(m)+" ", " link ", " shell ")

	for _, dir := range []string{
		outside, root + "/../src-private", root + "/link", root + "/shell", root + "/linked", root + "/moved",
		"../src-private", "~/src-private", "link", root,
	} {
		opened, err := harness.TryCall(m, protocol.OpenRepository, protocol.OpenRepositoryArgs{Dir: dir})
		if err == nil {
			t.Errorf("%s gave %+v", dir, opened)
		}
	}
	for _, name := range []string{"../out", "a/b", "link/in", ".git", "-u", "", "app", "link"} {
		args := protocol.CreateRepositoryArgs{Root: root, Name: name}
		if _, err := harness.TryCall(m, protocol.CreateRepository, args); err == nil {
			t.Errorf("a project named %q was made", name)
		}
	}

	// Consent was to the folder, not to whatever takes its name.
	harness.Check(t, os.Rename(root, m.Home+"/elsewhere"))
	harness.Check(t, os.Symlink("elsewhere", root))
	expect.Equal(t, "listed", listed(m), "")
	harness.Contains(t, m.Refused("new", "--dir", root+"/app"), "not in a workspace")
	_, err := harness.TryCall(m, protocol.CreateRepository, protocol.CreateRepositoryArgs{Root: root, Name: "new"})
	expect.Code(t, err, protocol.CodeGate)
	expect.Equal(t, "workspaces", len(m.Status().Workspaces), 1)
}

func TestAFolderOfRepositoriesIsOfferedAsARoot(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	root, app := m.Home+"/src", m.NewRepo("home/src/app")
	m.CommitFiles(app, ".rcd.toml", `setup = "touch set-up"`)
	m.Link("tmux", harness.NeedProgram(t, "tmux"))
	desk := tmux.Open(m, 100, 40, "rcd", "run", "--listen", "127.0.0.1:0", root)
	desk.Await("is a folder of repositories", "Make it a root? [y/N]")
	desk.Enter("y")
	desk.Await("May sessions use it?")
	desk.Enter("n")
	desk.Await("Any repository under " + root)
	expect.Equal(t, "workspaces", len(m.Status().Workspaces), 0)
	harness.Contains(t, m.Try("run", root).Stderr, "serves the repositories under "+root)

	second := tmux.Open(m, 100, 24, "sh", "-c", "cd "+app+" && rcd new --agent fake --title first; read wait")
	second.Await("touch set-up", "Trust it, and open it? [y/N]")
	second.Enter("y")
	second.Await("Follow it on the phone")
	session := m.Session("first")
	expect.Equal(t, "workspace", session.Workspace, app)
	expect.Equal(t, "branch", session.Branch, "rcd/first")
	desk.Press("C-c")
}

func TestTheFirstRunOffersTheNeighbouringRepositories(t *testing.T) {
	t.Parallel()
	rootsAfter := func(project, neighbour, answer string) string {
		m := harness.New(t)
		m.Repo = m.NewRepo(project)
		m.NewRepo(neighbour)
		desk := tmux.Open(m, 100, 40, "rcd", "--listen", "127.0.0.1:0")
		desk.Await("Open it? [y/N]")
		desk.Enter("y")
		if answer != "not asked" {
			desk.Await("There are other repositories in "+m.Home+"/src", "Open those too? [y/N]")
			desk.Enter(answer)
		}
		desk.Await("May sessions use it?")
		desk.Enter("")
		desk.Await("Ctrl-C stop rcd")
		status := m.Status()
		expect.Equal(t, "the workspace", status.Workspaces[0].Dir, m.Repo)
		return strings.TrimPrefix(strings.Join(status.Roots, " "), m.Home)
	}
	expect.Equal(t, "after yes", rootsAfter("home/src/app", "home/src/api", "y"), "/src")
	expect.Equal(t, "by default", rootsAfter("home/src/app", "home/src/api", ""), "")
	expect.Equal(t, "with no neighbour", rootsAfter("home/src/app", "home/work/api", "not asked"), "")
	expect.Equal(t, "outside the home folder", rootsAfter("srv/app", "srv/api", "not asked"), "")
}

func TestASessionSaysWhenItWorksInAnotherFolder(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	root, app := m.Home+"/src", m.NewRepo("home/src/app")
	m.CommitFiles(app, "docs/index.md", "")
	m.Start()
	harness.Contains(t, m.Try("run", "--yes", root).Stderr, "rcd roots add "+root, "in same-dir mode")
	start := func(dir string) (protocol.Session, string) {
		r := m.Try("new", "--agent", harness.Fake, "--dir", dir)
		return m.Session(strings.TrimSpace(r.Stdout)), r.Stderr
	}

	session, said := start(app)
	warning := "This session works in " + root + " itself, with no worktree, not in " + app + "."
	harness.Contains(t, said, warning, "add a root")
	harness.Contains(t, m.Run("log", session.ID), warning)

	m.Run("roots", "add", "--yes", root)
	session, said = start(app)
	expect.Equal(t, "workspace", session.Workspace, app)
	expect.Equal(t, "said", said, "")
	_, said = start(app + "/docs")
	harness.Contains(t, said, "a new worktree of "+app+", not in "+app+"/docs.")
	_, said = start(session.Dir)
	harness.Contains(t, said, "a new worktree of "+app+", not in "+session.Dir+".")
}
