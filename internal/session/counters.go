package session

// The counters that changes raise. The manual says what each counts.
const (
	countAgentsFailed       = "agents_failed"
	countAgentsIdleStopped  = "agents_idle_stopped"
	countApprovalsExpired   = "approvals_expired"
	countApprovalsOverLimit = "approvals_over_limit"
	countApprovalsUnheard   = "approvals_unanswerable"
	countBriefingsSkipped   = "lsp_edits_unchecked"
	countCallsConfined      = "confined_calls_unasked"
	countDeliveryUnknown    = "inputs_delivery_unknown"
	countDesksUnshared      = "desks_unshared"
	countFieldsCut          = "fields_cut"
	countForksRecapped      = "forks_recapped"
	countHistoriesMissed    = "histories_missed"
	countHoldersLost        = "holders_lost"
	countImagesAsFiles      = "images_sent_as_files"
	countImagesNotShown     = "images_not_shown"
	countKeyRestarts        = "key_restarts"
	countLinesLarge         = "lines_large"
	countLinesRead          = "lines_read"
	countLinesTooLong       = "lines_too_long"
	countLinesUnreadable    = "lines_unreadable"
	countModesRefused       = "modes_refused"
	countModesReverted      = "modes_reverted"
	countNotesDropped       = "agent_notes_dropped"
	countOutputLost         = "output_bytes_lost"
	countProcessesKilled    = "processes_killed"
	countProcessesSurvived  = "processes_survived"
	countRequestsRefused    = "agent_requests_refused"
	countRulesForgotten     = "rules_forgotten"
	countRulesRefused       = "rules_refused"
	countScriptOutputCut    = "script_output_bytes_dropped"
	countScriptsFailed      = "scripts_failed"
	countStderrDropped      = "stderr_lines_dropped"
	countToolsUntracked     = "tools_untracked"
	countTurnsCut           = "turns_cut"
	countVerdictsLate       = "verdicts_late"
)

// CounterNames lists them all, so that a daemon can show each before its first event.
var CounterNames = []string{
	countAgentsFailed, countAgentsIdleStopped, countApprovalsExpired, countApprovalsOverLimit, countApprovalsUnheard,
	countBriefingsSkipped, countDeliveryUnknown, countFieldsCut, countHistoriesMissed, countHoldersLost,
	countImagesAsFiles, countImagesNotShown, countKeyRestarts, countLinesLarge, countLinesRead, countLinesTooLong,
	countLinesUnreadable, countModesRefused, countModesReverted, countNotesDropped, countOutputLost,
	countProcessesKilled, countProcessesSurvived, countRequestsRefused, countRulesForgotten, countRulesRefused,
	countScriptOutputCut,
	countScriptsFailed, countStderrDropped, countToolsUntracked, countTurnsCut, countVerdictsLate,
	countDesksUnshared, countForksRecapped, countCallsConfined, CountCheckpointsMissed,
}
