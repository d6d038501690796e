package session

import (
	"rcd/internal/agent"
	"rcd/internal/protocol"
)

// StillOpen warns of a conversation that two programs would continue at once.
const StillOpen = "This conversation still seems to be open in a terminal. " +
	"Close it there: neither side sees what the other adds from now on."

// A Start is what the daemon has found out and prepared for a new run.
type Start struct {
	// Launch needs no Dir, Model, Import, Fork or AllowedModes, which the change knows.
	Launch agent.Launch
	// Keys holds the fingerprints of the keys in the agent's environment.
	Keys map[string]string
	// TerminalAlive is set if the terminal program of a handoff still runs.
	TerminalAlive bool
	// Past is what was said outside rcd since Record.Unseen, if the driver is an agent.Historian.
	// PastErr says why it is incomplete.
	Past    []agent.Event
	PastErr error
	// OriginalLost is set if the agent no longer has the conversation that a fork was to copy.
	OriginalLost bool
	// AtDesk is set for a run of the agent's own terminal program.
	AtDesk bool
}

// BeginRun records a run that is about to be started, and returns the arguments to add to the agent's command.
func (c *Change) BeginRun(start Start) (args []string) {
	c.Run = &Run{Boot: c.Boot, Keys: start.Keys, Since: c.Awake}
	c.Failure, c.Stderr, c.Restart, c.Lacks = nil, nil, false, nil
	c.Sync()
	if start.TerminalAlive {
		c.Notice(protocol.LevelWarning, StillOpen)
	}
	if c.Unseen != nil {
		c.catchUp(start)
	}
	c.Unseen, c.Terminal = nil, nil
	if start.AtDesk {
		c.desk().beginDeskRun()
	}

	launch := start.Launch
	launch.Dir, launch.Model, launch.Import, launch.AllowedModes = c.Dir, c.Model, c.Import, c.Allowed.Listed
	launch.Confined = c.Confined()
	launch.Fork = heir{c}.conversationToFork(start.OriginalLost)
	if launch.Tools != nil {
		c.Run.ToolsToken = launch.Tools.Token
	}
	args, first := c.adapter.Start(launch)
	c.step(first, "")
	return args
}

// catchUp begins a run's transcript with what was said outside rcd.
func (c *Change) catchUp(start Start) {
	if _, canRead := c.Driver().(agent.Historian); !canRead {
		if c.Import == "" { // on import, the agent replays it
			c.Notice(protocol.LevelInfo, "What was said in the terminal is not shown here. The agent remembers it.")
		}
		return
	}
	c.step(agent.Report(start.Past...), "")
	c.work().endPast()
	if start.PastErr != nil {
		c.Count(countHistoriesMissed)
		c.Notice(protocol.LevelWarning,
			"What was said in the terminal cannot all be shown: "+protocol.Reason(start.PastErr))
	}
}

func (c *Change) getReady() {
	if c.Run.Ready {
		return
	}
	c.Run.Ready, c.Run.Printed = true, nil
	if c.Import != "" {
		c.Import = ""
		c.work().endPast()
	}
	c.restoreMode()
}

// FailStart records why a run could not start. Its prompts wait for a person.
func (c *Change) FailStart(cause error) {
	if c.Run != nil {
		c.batch.Settled = c.Run.LastInput
	}
	c.Run, c.Restart, c.adapter = nil, false, c.own
	c.Failure = &protocol.Failure{Message: protocol.WithRemedy(cause), Error: protocol.Advised("", cause)}
	c.PauseQueue()
	c.Count(countAgentsFailed)
	c.NoticeOf(protocol.LevelError, "", cause)
}
