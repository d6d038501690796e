package supervisor

// The supervisor's counters. docs/protocol.md says what each counts.
const (
	countCommandsRefused    = "commands_refused"
	countCommandsMalformed  = "commands_malformed"
	countCommandsForbidden  = "commands_forbidden"
	countCommandsStale      = "commands_stale"
	countCommandsRepeated   = "commands_repeated"
	countClientsRefused     = "clients_refused"
	countClientsSlow        = "clients_too_slow"
	countAgentsOverLimit    = "agents_over_limit"
	countAgentsFailed       = "agents_failed"
	countAgentsIdleStopped  = "agents_idle_stopped"
	countApprovalsExpired   = "approvals_expired"
	countApprovalsUnheard   = "approvals_unanswerable"
	countApprovalsOverLimit = "approvals_over_limit"
	countVerdictsLate       = "verdicts_late"
	countAgentsUnready      = "agents_unready"
	countRequestsRefused    = "agent_requests_refused"
	countLinesRead          = "lines_read"
	countLinesLarge         = "lines_large"
	countStderrDropped      = "stderr_lines_dropped"
	countLinesUnreadable    = "lines_unreadable"
	countLinesTooLong       = "lines_too_long"
	countToolsUntracked     = "tools_untracked"
	countOutputLost         = "output_bytes_lost"
	countDeliveryUnknown    = "inputs_delivery_unknown"
	countTurnsCut           = "turns_cut"
	countProcessesKilled    = "processes_killed"
	countProcessesSurvived  = "processes_survived"
	countHoldersLost        = "holders_lost"
	countHoldersUnknown     = "holders_unknown"
	countPointersRefused    = "pointers_refused"
	countPointerErrors      = "pointer_errors"
	countStorageErrors      = "storage_errors"
	countKeepAwakeFailed    = "keep_awake_failed"
	countKeyRestarts        = "key_restarts"
)

var counterNames = []string{
	countCommandsRefused, countCommandsMalformed, countCommandsForbidden, countCommandsStale, countCommandsRepeated,
	countClientsRefused, countClientsSlow, countAgentsOverLimit, countAgentsFailed, countAgentsIdleStopped,
	countApprovalsExpired, countApprovalsUnheard, countApprovalsOverLimit, countVerdictsLate, countLinesUnreadable,
	countLinesTooLong, countToolsUntracked, countOutputLost, countDeliveryUnknown, countTurnsCut, countProcessesKilled,
	countProcessesSurvived, countHoldersLost, countHoldersUnknown, countPointersRefused, countPointerErrors,
	countStorageErrors, countKeepAwakeFailed, countKeyRestarts,
	countAgentsUnready, countRequestsRefused, countLinesRead, countLinesLarge, countStderrDropped,
}
