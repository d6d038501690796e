package claude

import (
	"cmp"
	"encoding/json"
	"slices"

	"rcd/internal/agent"
)

// ignoredSystemLines are the subtypes that are left out on purpose.
var ignoredSystemLines = []string{
	// Progress, where the call, the thought or the turn shows as running already.
	"control_request_progress", "hook_progress", "hook_started", "permission_check_status", "session_state_changed",
	"task_progress", "task_summary", "thinking_tokens", "turn_duration",
	// What another line says too: a tool's result, a retry, a banner, or the result of the turn.
	"agents_killed", "api_error", "code_change_published", "elicitation_complete", "memory_saved",
	"model_refusal_no_fallback", "permission_denied", "post_turn_summary", "stop_hook_summary", "thinking",
	"turn_preempted", "vcs_state_changed",
	// For Anthropic's own apps and cloud workers, or for features that a host must ask for and rcd does not.
	"cloud_session_delta", "dev_intent", "feedback_draft_queued", "file_attachments_missing", "file_snapshot",
	"files_persisted", "inherited_asks_settled", "instruction_size_warning", "late_allow_not_run", "mirror_error",
	"per_turn_effort_changed", "session_metadata", "turn_handoff_available", "upgrade_relay_marker",
	"worker_shutting_down",
	// A plugin's panes and status line, which rcd has no place for.
	"ui_focus", "ui_invalidate", "ui_notify_cancel", "ui_panes", "ui_placed", "ui_scroll", "ui_status",
	// A session's title is rcd's own, and the one that it asked for comes in a reply.
	"session_title_changed",
}

// system reads a line of the type that holds whatever is neither a message nor a request.
func (a *adapter) system(e envelope, line []byte) (agent.Step, error) {
	var kind struct{ Subtype string }
	if err := json.Unmarshal(line, &kind); err != nil {
		return agent.Step{}, err
	}
	if kind.Subtype == "hook_started" && a.Session == "" {
		a.Unprompted = e.Session
	}
	switch kind.Subtype {
	case "init":
		return decode(line, e, a.beginTurn)
	case "status":
		return decode(line, e, a.status)
	case "shell_cwd":
		return decode(line, e, a.shellMoved)
	case "commands_changed":
		return decode(line, e, commandsChanged)
	case "task_started", "task_updated":
		return decode(line, e, a.taskChanged)
	case "task_notification":
		return decode(line, e, a.taskEnded)
	case "background_tasks_changed":
		return decode(line, e, a.takeWatching)
	case "task_list_statuses":
		return decode(line, e, a.takeStatuses)
	}
	return a.systemNotice(kind.Subtype, e, line)
}

// systemNotice reads a system line that is there for the user to see.
func (a *adapter) systemNotice(subtype string, e envelope, line []byte) (agent.Step, error) {
	switch subtype {
	case "informational", "notification", "local_command_output", "away_summary", "permission_retry",
		"scheduled_task_fire", "ui_log", "ui_notify", "ui_toast":
		return decode(line, e, a.banner)
	case "model_fallback", "model_refusal_fallback", "model_consent_fallback":
		return decode(line, e, a.fellBack)
	case "api_retry":
		return decode(line, e, retrying)
	case "hook_response":
		return decode(line, e, hookEnded)
	case "plugin_install":
		return decode(line, e, pluginInstalled)
	case "memory_recall":
		return decode(line, e, recalled)
	case "peer_message_hold":
		return decode(line, e, heldMessage)
	case "compact_boundary":
		return inform("The conversation so far was summarised to make room."), nil
	case "session_writes_lost":
		return warn("The disk was full, so Claude Code could not save all of this conversation or its settings."), nil
	}
	if slices.Contains(ignoredSystemLines, subtype) {
		return agent.Step{}, nil
	}
	// A later version's line is still worth showing, if it has words for the user.
	if step, _ := decode(line, e, a.banner); len(step.Events) > 0 {
		return step, nil
	}
	return agent.Step{}, errUnknownType
}

type beginLine struct{ Model, PermissionMode, Cwd string }

func (a *adapter) beginTurn(e envelope, line beginLine) (step agent.Step) {
	// Only now is there a conversation to resume. Its id changes after /clear.
	a.Session, a.Unprompted = cmp.Or(e.Session, a.Session), ""
	a.moveShell(line.Cwd)
	wanted := a.Turn.Pending && a.Turn.Interrupted
	a.Turn = turn{Model: line.Model}
	if wanted {
		step = a.Interrupt()
	}
	step.Events = []agent.Event{agent.TurnBegan{}}
	if line.Model != "" {
		step.Events = append(step.Events, agent.Model{Name: line.Model})
	}
	return step.Then(a.modeIn(e, line.PermissionMode))
}

type statusLine struct {
	PermissionMode string
	Compacted      string `json:"compact_result"`
	CompactError   string `json:"compact_error"`
}

func (a *adapter) status(e envelope, line statusLine) agent.Step {
	step := a.modeIn(e, line.PermissionMode)
	if line.Compacted == "failed" {
		return step.Then(warn("The conversation could not be summarised to make room. " + line.CompactError))
	}
	return step
}

// modeIn reports the mode that a line names, unless it is a sub-agent's.
func (a *adapter) modeIn(e envelope, mode string) agent.Step {
	if mode == "" || e.Parent != "" {
		return agent.Step{}
	}
	return a.enteredMode(mode)
}

func (a *adapter) shellMoved(_ envelope, line struct{ Cwd string }) agent.Step {
	a.moveShell(line.Cwd)
	return agent.Step{}
}

func commandsChanged(_ envelope, line struct{ Commands []command }) agent.Step {
	return report(agent.Offer{Commands: commandChoices(line.Commands)})
}
