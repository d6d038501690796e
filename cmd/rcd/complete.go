package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rcd/internal/client"
	"rcd/internal/config"
	"rcd/internal/home"
	"rcd/internal/plain"
	"rcd/internal/protocol"
	"rcd/internal/supervisor"
)

// completeWithin keeps a daemon that does not answer from freezing the shell.
const completeWithin = time.Second

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// completeArguments reads what to offer from a command's usage line and its flags' names.
func (a *app) completeArguments(cmd *cobra.Command) {
	folders := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	switch usage := strings.Fields(cmd.Use); {
	case cmd.ValidArgsFunction != nil:
	case len(usage) == 1:
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	case strings.HasPrefix(usage[1], "ID"):
		cmd.ValidArgsFunction = a.completeSession
	case strings.Contains(usage[1], "DIR"):
		cmd.ValidArgsFunction = folders
	}
	for name, complete := range map[string]cobra.CompletionFunc{"dir": folders, "agent": completeAgent, "session-id": a.completeSession} {
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails where there is no such flag
	}
}

func completeAgent(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	paths, _ := home.Find()
	c, _ := config.Load(paths.ConfigFile()) // without it, the built-in ones remain
	return supervisor.AgentNames(c), cobra.ShellCompDirectiveNoFileComp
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
