package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"rcd/internal/client"
	"rcd/internal/home"
	"rcd/internal/plain"
	"rcd/internal/protocol"
)

// completeWithin keeps a daemon that does not answer from freezing the shell.
const completeWithin = time.Second

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

func (a *app) completeSession(cmd *cobra.Command, args []string, _ string) (slugs []cobra.Completion, _ cobra.ShellCompDirective) {
	var err error
	if a.paths, err = home.Find(); err != nil || len(args) > 0 || a.machine != "" {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completeWithin)
	defer cancel()
	if c, err := a.dialQuietly(ctx); err == nil {
		defer c.Close()
		list, _ := client.Call(ctx, c, protocol.ListSessions, protocol.None{})
		for _, s := range list.Sessions {
			slugs = append(slugs, cobra.CompletionWithDesc(s.Slug, plain.Line(s.Title)))
		}
	}
	return slugs, cobra.ShellCompDirectiveNoFileComp
}
