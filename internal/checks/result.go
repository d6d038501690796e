package checks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"rcd/internal/base/plain"
	"rcd/internal/execs"
	"rcd/internal/protocol"
)

// maxEnding keeps a session's view small, since every client gets it at each change.
const maxEnding = 800

// A timeout is the cause with which a check that hangs is ended.
type timeout time.Duration

func (t timeout) Error() string {
	return fmt.Sprintf("Ended after %s, the timeout in .rcd.toml", plain.Duration(time.Duration(t)))
}

func limit(ctx context.Context, most time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, most, timeout(most))
}

// resultOf judges a command that ran under limited. One that hung has failed, since the agent's code may be why.
func (k *Checks) resultOf(limited context.Context, ended execs.Ended) protocol.Check {
	result := protocol.Check{
		State: protocol.CheckFailed, Command: ended.Command, At: time.Now().UTC(), Item: ended.Item,
		Text: ended.Exit.Text, Ending: ended.Ending(maxEnding),
	}
	_, timedOut := errors.AsType[timeout](context.Cause(limited))
	switch {
	case ended.Status == protocol.ToolDone:
		result.State, result.Text, result.Ending = protocol.CheckPassed, "", ""
	case ended.Exit.Code != nil:
	case timedOut:
		k.Counters.Inc(countTimedOut)
	default:
		k.Counters.Inc(countUnfinished)
		result.State = protocol.CheckUnknown
	}
	return result
}

// notRun is the result of a check that could not begin.
func (k *Checks) notRun(command string, cause error) protocol.Check {
	k.Counters.Inc(countUnfinished)
	reason := protocol.WithRemedy(cause)
	if advised := protocol.Advised("", cause); advised != nil { // its remedy names a command, which a phone lacks
		reason = advised.Message
	}
	return protocol.Check{
		State: protocol.CheckUnknown, Command: command, At: time.Now().UTC(),
		Text: "It could not run: " + plain.Short(reason, maxEnding),
	}
}

// failurePrompt hands a failure to the agent.
func failurePrompt(ended execs.Ended) string {
	return "The project's check failed on your work. Find the cause and fix it, without weakening the check. " +
		"If the cause is not in your work, change nothing and say so. The command was:\n\n" + ended.Report()
}
