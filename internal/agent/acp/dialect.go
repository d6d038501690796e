package acp

import (
	"slices"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

// A dialect is what rcd knows of one program beyond what the protocol says.
type dialect struct {
	// calls is the name that the program gives in the handshake. It identifies the program whatever its entry in
	// config.toml is called.
	calls string
	// args start the program's ACP server. resume is the flag that opens a conversation in its terminal program.
	args   []string
	resume string
	// modeFlags holds the flag that starts its terminal program in each mode that asks.
	modeFlags map[string]string
	login     string
	// loginArgs start the program's login, if it has one apart from its terminal program.
	loginArgs []string
	// asking lists the modes that ask a person before each command, best first. editing lists those that ask before
	// commands but not before edits.
	asking, editing []string
	// keepsMode stops rcd from switching to an asking mode at the start. This program's modes are profiles that the
	// user wrote, and leaving one would drop its deny rules.
	keepsMode bool
	// added marks a program that only config.toml can name. Its tool calls are read with the fewest assumptions.
	added bool
	can   []protocol.Capability
}

var common = []protocol.Capability{
	protocol.CanAllowAlways, protocol.CanWithdrawRule, protocol.CanSetModel, protocol.CanSetMode,
	protocol.CanListCommands, protocol.CanSeeImages,
}

func commonAnd(more ...protocol.Capability) []protocol.Capability { return slices.Concat(common, more) }

var (
	generic = &dialect{
		login:  "run the agent in a terminal and log in, or put its key in " + agent.KeyFile,
		asking: []string{"default", "ask", "read-only", "plan"},
		added:  true,
		can:    commonAnd(protocol.CanQuestion, protocol.CanPlan, protocol.CanListTasks, protocol.CanImport),
	}
	claudeAdapter = &dialect{
		calls: "@agentclientprotocol/claude-agent-acp", login: generic.login, added: true,
		asking: generic.asking, editing: []string{"acceptEdits"},
	}
	codexAdapter = &dialect{calls: "codex-acp", login: generic.login, added: true, asking: generic.asking}
	qwen         = &dialect{
		calls: "qwen-code", args: []string{"--acp"}, resume: "--resume",
		login:  "run `qwen` on the machine and use /auth, or put its API key in " + agent.KeyFile,
		asking: []string{"default", "plan"}, editing: []string{"auto-edit"},
		modeFlags: map[string]string{
			"default": "--approval-mode=default", "plan": "--approval-mode=plan",
			"auto-edit": "--approval-mode=auto-edit",
		},
		can: commonAnd(protocol.CanQuestion, protocol.CanPlan, protocol.CanListTasks, protocol.CanDelegate,
			protocol.CanImport, protocol.CanHandOff),
	}
	gemini = &dialect{
		// --skip-trust is safe because the user has consented to the workspace, and needed because each worktree is a
		// folder that Gemini CLI has never seen.
		calls: "gemini-cli", args: []string{"--acp", "--skip-trust"}, resume: "--resume",
		login:  "run `gemini` on the machine and log in, or put GEMINI_API_KEY in " + agent.KeyFile,
		asking: []string{"default", "plan"}, editing: []string{"autoEdit"},
		modeFlags: map[string]string{
			"default": "--approval-mode=default", "plan": "--approval-mode=plan",
			"autoEdit": "--approval-mode=auto_edit",
		},
		can: commonAnd(protocol.CanHandOff),
	}
	opencode = &dialect{
		calls: "OpenCode", args: []string{"acp"}, resume: "--session", loginArgs: []string{"auth", "login"},
		login:  "run `opencode auth login` on the machine, or put its provider's key in " + agent.KeyFile,
		asking: []string{"build", "plan"}, keepsMode: true,
		modeFlags: map[string]string{"build": "--agent=build", "plan": "--agent=plan"},
		can: commonAnd(protocol.CanListTasks, protocol.CanTitle, protocol.CanReportCost, protocol.CanImport,
			protocol.CanHandOff, protocol.CanLogIn),
	}
)

// The drivers. Driver runs a command line from config.toml as it is. The others add their program's flags.
var (
	Driver   agent.Driver = generic
	Qwen     agent.Driver = sharedQwen{qwen}
	Gemini   agent.Driver = gemini
	Opencode agent.Driver = sharedOpencode{opencode}
)

// dialectOf returns the dialect of the program that gave this name in the handshake.
func dialectOf(name string) *dialect {
	for _, d := range []*dialect{qwen, gemini, opencode, claudeAdapter, codexAdapter} {
		if d.calls == name {
			return d
		}
	}
	return generic
}

func (d *dialect) New() agent.Adapter { return &adapter{args: d.args} }

func (d *dialect) Capabilities() []protocol.Capability { return d.can }

func (d *dialect) Handoff(command []string, conversation, mode string) []string {
	command = append(slices.Clip(command), d.resume+"="+conversation)
	if flag, known := d.modeFlags[mode]; known {
		command = append(command, flag)
	}
	return command
}

func (d *dialect) Login(command []string) []string {
	if d.loginArgs == nil {
		return nil
	}
	return slices.Concat(command, d.loginArgs)
}

func (d *dialect) mode(id string) agent.Mode {
	return agent.Mode{ID: id, Guarded: slices.Contains(d.asking, id) || slices.Contains(d.editing, id)}
}
