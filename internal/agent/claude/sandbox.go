package claude

import (
	"cmp"
	"os/exec"
	"runtime"
	"slices"

	"rcd/internal/agent"
	"rcd/internal/protocol"
)

const (
	sandboxID      = "rcd-sandbox"
	sandboxCheckID = "rcd-sandbox-check"

	// hostTool is the tool by which the sandbox asks for a host.
	hostTool = "SandboxNetworkAccess"

	leavingSandbox = "This command would run outside the sandbox, with all the rights of your account."
)

// CheckSandbox implements agent.SandboxChecker. macOS brings all that the sandbox needs.
func (driver) CheckSandbox() error {
	if runtime.GOOS != "linux" {
		return nil
	}
	for _, program := range []string{"bwrap", "socat"} {
		if _, err := exec.LookPath(program); err != nil {
			const format = "Claude Code's sandbox needs %s, which is not on PATH"
			return protocol.Errorf(protocol.CodeUnavailable, format, program).
				Fix("install the packages bubblewrap and socat").Offer(protocol.StepAtMachine)
		}
	}
	return nil
}

// sandboxOn turns on the sandbox for commands. These settings win over the user's and the repository's, and their
// lists add to those.
func sandboxOn(launch agent.Launch) agent.Step {
	box := launch.Sandboxed
	if box == nil {
		return agent.Step{}
	}
	// rcd's files may lie inside the session's folder, and Claude Code lets commands write to the attachments.
	unwritable := slices.Concat(box.Sealed, box.Secrets, []string{launch.Attachments})
	return applySettings(sandboxID, object{"sandbox": object{
		"enabled": true, "failIfUnavailable": true, "autoAllowBashIfSandboxed": true,
		"filesystem": object{
			"disabled": false, "denyRead": slices.Concat(box.Folders, box.Secrets),
			"allowRead": append([]string{}, box.Needed...), "denyWrite": unwritable,
		},
		"network": object{"allowAllUnixSockets": false},
	}})
}

// greeted follows the handshake. Claude Code takes the sandbox's settings even where it cannot obey them, so a
// sandboxed run is ready only once it has said that the sandbox runs.
func (a *adapter) greeted() agent.Step {
	if !a.Sandboxed {
		return report(agent.Ready{})
	}
	return send(request(sandboxCheckID, object{"subtype": "get_sandbox_dialog"}))
}

func sandboxChecked(r reply) agent.Step {
	var status struct {
		Enabled bool
		Why     string `json:"unavailable_reason"`
	}
	r.read(&status)
	if !status.Enabled {
		return sandboxRefused(cmp.Or(status.Why, r.Error, "it does not say that the sandbox is on"))
	}
	return report(agent.Ready{})
}

func sandboxRefused(cause string) agent.Step { return agent.NoSandbox("Claude Code", cause) }

// leavesSandbox reports whether a call asks to run outside the sandbox.
func (c call) leavesSandbox() bool { return string(c.fields["dangerouslyDisableSandbox"]) == "true" }
