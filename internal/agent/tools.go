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
