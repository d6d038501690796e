package supervisor

import (
	"slices"

	"rcd/internal/session"
	"rcd/internal/tools"
)

// The supervisor's counters. The manual says what each counts.
const (
	countAgentsOverLimit  = "agents_over_limit"
	countAgentsUnready    = "agents_unready"
	countHistoryExpired   = "history_expired"
	countHistoryStuck     = "history_expiry_failed"
	countHoldersUnknown   = "holders_unknown"
	countJobsCut          = "file_jobs_cut"
	countKeepAwakeFailed  = "keep_awake_failed"
	countMigrationsFailed = "checkpoint_migrations_failed"
	countPointerErrors    = "pointer_errors"
	countPointersRefused  = "pointers_refused"
	countPortsExhausted   = "port_ranges_exhausted"
	countSessionsSetAside = "sessions_set_aside"
	countTalliesMissed    = "change_counts_missed"
	countToolsUnserved    = "tool_servers_failed"
	countUploadsDropped   = "uploads_dropped"
)

var counterNames = slices.Concat(session.CounterNames, tools.CounterNames, []string{
	countAgentsOverLimit, countAgentsUnready, countHistoryExpired, countHistoryStuck,
	countHoldersUnknown, countJobsCut, countKeepAwakeFailed, countMigrationsFailed, countPointerErrors,
	countPointersRefused, countPortsExhausted, countSessionsSetAside, countTalliesMissed, countToolsUnserved,
	countUploadsDropped,
})
