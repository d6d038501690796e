package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rcd/internal/protocol"
)

// helpGroups sorts rcd --help by task. A command that is not named here comes last.
var helpGroups = []struct{ title, names string }{
	{"Start and stop", "run install uninstall restart shutdown workspaces"},
	{"Phones and other machines", "pair devices connect relay"},
	{"Sessions", "new ls attach send approve deny answer interrupt stop queue wait log rename set cost rules import handoff"},
	{"Review and land a session's work", "diff show lsp commit update merge push pr revert checkpoints rewind setup"},
	{"At the desk", "ide browser"},
	{"Tidy up", "rm restore trash clean du"},
	{"When something is wrong", "status doctor logs version"},
}

// guide groups root's commands, and makes a wrong word an error where cobra would print help and succeed.
func guide(root *cobra.Command) {
	for _, group := range helpGroups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range root.Commands() {
			if slices.Contains(strings.Fields(group.names), cmd.Name()) {
				cmd.GroupID = group.title
			}
		}
	}
	refuseUnknown(root)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Args = nil
		completion.RunE = func(*cobra.Command, []string) error {
			return protocol.Errorf(protocol.CodeInvalid, "completion needs a shell that it knows").Fix("usage: rcd completion bash|zsh|fish|powershell")
		}
	}
}

func refuseUnknown(parent *cobra.Command) {
	parent.Args, parent.SuggestionsMinimumDistance = unknownCommand, 2
	if !parent.Runnable() { // cobra checks the arguments only of a command that runs
		parent.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
}

func unknownCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	refusal := protocol.Errorf(protocol.CodeInvalid, "%q is not a command of %s", args[0], parent.CommandPath())
	if info, err := os.Stat(args[0]); err == nil && info.IsDir() && !parent.HasParent() {
		return refusal.Fix("to open that directory: rcd run %s", args[0])
	} else if near := parent.SuggestionsFor(args[0]); len(near) > 0 {
		return refusal.Fix("did you mean %s?", strings.Join(near, " or "))
	}
	return refusal.Fix("%s --help lists them", parent.CommandPath())
}

// wrongArguments names what is missing or spare by the command's usage line, where cobra would only count.
func wrongArguments(cmd *cobra.Command, args []string, counted error) error {
	cause, names := counted.Error(), strings.Fields(cmd.Use)[1:]
	if flags := slices.IndexFunc(names, func(name string) bool { return name[0] == '-' }); flags >= 0 {
		names = names[:flags]
	}
	if len(args) < len(names) && names[len(args)] != "|" {
		cause = strings.Trim(names[len(args)], "[].") + " is missing"
	} else if len(args) > len(names) {
		cause = fmt.Sprintf("%q is an argument too many", args[len(names)])
	}
	return protocol.Errorf(protocol.CodeInvalid, "%s", cause).Fix("usage: %s", cmd.UseLine())
}

// commandLine spells a command for the machine that this one is aimed at.
func (a *app) commandLine(words ...string) string {
	if a.machine != "" {
		words = append([]string{"--machine", a.machine}, words...)
	}
	return "rcd " + strings.Join(words, " ")
}
