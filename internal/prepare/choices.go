package prepare

import (
	"rcd/internal/draft"
	"rcd/internal/protocol"
	"rcd/internal/worktree"
)

// choices are the parts of a request that a preparation depends on. Start adds the rest, such as the prompt.
type choices struct {
	forFiles           fileChoices
	agent, model, mode string
	sandboxed          bool
	// slug is empty while the request gives no name.
	slug string
}

type fileChoices struct {
	dir, base string
	confined  bool
}

func choicesOf(args protocol.NewSessionArgs) choices {
	c := choices{
		forFiles: fileChoices{dir: args.Dir, base: args.Base, confined: args.Confined},
		agent:    args.Agent, model: args.Model, mode: args.PermissionMode, sandboxed: args.Sandboxed,
	}
	if title := draft.Title(args, ""); title != "" {
		c.slug = worktree.Slug(title)
	}
	return c
}

// preparable reports whether a request is for one session, on a new branch, from nothing but what the person types.
func preparable(args protocol.NewSessionArgs) bool {
	return len(args.Rivals) == 0 && args.Branch == "" && args.Issue == "" && args.Import == ""
}
