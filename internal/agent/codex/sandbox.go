package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rcd/internal/agent"
	"rcd/internal/agent/rpc"
	"rcd/internal/base/plain"
)

const (
	// profile names the permission profile of a sandboxed session.
	profile = "rcd-sandboxed"

	sandboxCheckID = "sandbox"
)

// sandboxFlags defines the profile: Codex's own for a workspace, without rcd's files.
func sandboxFlags(box *agent.Sandbox) []string {
	if box == nil {
		return nil
	}
	// Files go by a pattern. It covers those that rcd makes later, and Codex would put a placeholder at the exact path
	// of one that has gone. Every file of rcd's that holds anything has a dot in its name.
	denied := slices.Concat(box.Parts, box.Secrets)
	for _, folder := range box.Folders {
		denied = append(denied, folder+"/*.*")
	}
	slices.Sort(denied)
	entries := []string{"glob_scan_max_depth=1"}
	for _, path := range slices.Compact(denied) {
		entries = append(entries, agent.JSON(path, "")+`="deny"`)
	}
	const definition = `--config=permissions.%s={extends=":workspace",filesystem={%s}}`
	return []string{
		fmt.Sprintf(definition, profile, strings.Join(entries, ",")),
		`--config=default_permissions="` + profile + `"`,
		// Under a profile that denies files, even a command that a person lets out of the sandbox has no network.
		// This feature lets one ask for it.
		"--config=features.exec_permission_approvals=true", "--config=suppress_unstable_features_warning=true",
	}
}

// checkSandbox runs an empty command under the profile, since Codex opens a thread even where its sandbox cannot start.
func (a *adapter) checkSandbox() agent.Step {
	return rpc.Call(sandboxCheckID, "command/exec", object{
		"command": []string{"/bin/sh", "-c", ":"}, "cwd": a.Dir, "permissionProfile": profile,
	})
}

func (a *adapter) sandboxChecked(m rpc.Message) agent.Step {
	var result struct {
		ExitCode *int
		Stderr   string
	}
	if err := m.Into(&result); err != nil {
		return sandboxRefused(err.Error())
	}
	if result.ExitCode == nil || *result.ExitCode != 0 {
		return sandboxRefused(cmp.Or(strings.TrimSpace(result.Stderr), "an empty command failed in it"))
	}
	return a.trustGuard()
}

func sandboxRefused(cause string) agent.Step {
	return agent.NoSandbox("Codex", plain.Short(cause, maxSaid))
}

// host returns the host that a request is for, if Codex's proxy made it.
func (asked asking) host() string {
	var context struct{ Host string }
	if asked.NetworkApprovalContext != nil {
		_ = json.Unmarshal(*asked.NetworkApprovalContext, &context) // any other shape is shown as it is
	}
	return context.Host
}

// wantsOnlyNetwork reports whether the further permissions of a command are the network and nothing else.
func (asked asking) wantsOnlyNetwork() bool {
	var wanted map[string]json.RawMessage
	if asked.AdditionalPermissions == nil || json.Unmarshal(*asked.AdditionalPermissions, &wanted) != nil {
		return false
	}
	for name, value := range wanted {
		if name != "network" && string(value) != "null" {
			return false
		}
	}
	return agent.JSON(wanted["network"], "") == `{"enabled":true}`
}
