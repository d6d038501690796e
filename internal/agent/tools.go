package agent

// Tools is rcd's MCP server for one run, which speaks Streamable HTTP.
type Tools struct {
	Name, URL string
	// Token goes in an Authorization: Bearer header and ends with the run. It must
	// not go in an argument, which other users can read. The run's environment has it in TokenVariable.
	Token, TokenVariable string
	// ReadOnly names the tools that the agent need not ask about.
	ReadOnly []string
}

// Edited says that a tool call has changed files, and that the agent waits to be briefed before it goes on.
type Edited struct {
	// ID is among those of the agent's requests, so Withdrawn ends the wait. So does the ToolResult of Call.
	ID, Call string
	Files    []string
}

func (Edited) event() {}

// A Briefer is an Adapter that reports Edited in a run whose Launch asks for that.
type Briefer interface {
	// Brief answers an Edited. The text, which may be empty, joins the model's next request.
	Brief(id, text string) Step
}
