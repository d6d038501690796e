package ide

// The counters of editors. docs/counters.md lists them.
const (
	countLocksSkipped    = "ide_locks_skipped"
	countLocksRemoved    = "ide_locks_removed"
	countRefused         = "ide_listeners_refused"
	countConnectsFailed  = "ide_connects_failed"
	countConnectionsLost = "ide_connections_lost"
	countCallsFailed     = "ide_calls_failed"
	countUnhandled       = "ide_notifications_unhandled"
	countContextUpdates  = "ide_context_updates"
	countSelectionsCut   = "ide_selections_cut"
	countMentions        = "ide_mentions"
	countMentionsDropped = "ide_mentions_dropped"
	countVerdictsStray   = "ide_verdicts_stray"
	countDiffsShown      = "ide_diffs_shown"
	// countDiffs is a prefix, to which an Outcome is added.
	countDiffs = "ide_diffs_"
)

var counterNames = []string{
	countLocksSkipped, countLocksRemoved, countRefused, countConnectsFailed, countConnectionsLost, countCallsFailed,
	countUnhandled, countContextUpdates, countSelectionsCut, countMentions, countMentionsDropped,
	countVerdictsStray, countDiffsShown,
	countDiffs + string(Accepted), countDiffs + string(Rejected), countDiffs + string(Closed),
	countDiffs + string(Unsupported), countDiffs + string(Failed), countDiffs + string(Withdrawn),
}
