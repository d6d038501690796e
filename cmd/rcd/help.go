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
	{"Start and stop", "run install uninstall restart shutdown workspaces roots"},
	{"Phones and other machines", "pair reach devices machine connect relay export-app"},
	{"Sessions", "new ls search attach send approve deny answer retry interrupt stop queue wait log audit export " +
		"rename set cost rules confinement allow import handoff"},
	{"Later, or more than once", "schedule fork compare keep"},
	{"Review and land a session's work", "diff show exec shell lsp check commit update merge push pr " +
		"revert checkpoints rewind setup"},
	{"A session's servers", "ports preview forward"},
	{"At the desk", "claude codex qwen opencode gemini ide browser auto-mode"},
	{"Tidy up", "rm restore trash clean du"},
	{"When something is wrong", "status doctor repair logs version"},
}

// meant maps the commands that people know from other tools to rcd's. Cobra suggests only by similar spelling.
var meant = map[string]string{
	"start": "run", "up": "run", "init": "run", "serve": "run", "down": "shutdown", "quit": "shutdown",
	"list": "ls", "ps": "ls", "sessions": "ls", "kill": "stop", "resume": "send", "delete": "rm", "remove": "rm",
	"grep": "search", "find": "search", "allow": "approve", "reject": "deny", "qr": "pair",
}

// mistakenFor names the command that is often wanted when another gets the wrong arguments.
var mistakenFor = map[string]string{
	"rcd stop": "to stop rcd itself: rcd shutdown",
	"rcd logs": "for a session's transcript: rcd log ID",
	"rcd log":  "for the daemon's own log: rcd logs",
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
			return protocol.Errorf(protocol.CodeInvalid, "completion needs a shell that it knows").
				Fix("usage: rcd completion bash|zsh|fish|powershell")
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
	} else if name := meant[args[0]]; name != "" && !parent.HasParent() {
		return refusal.Fix("did you mean %s?", name)
	} else if near := parent.SuggestionsFor(args[0]); len(near) > 0 {
		return refusal.Fix("did you mean %s?", strings.Join(near, " or "))
	}
	return refusal.Fix("%s --help lists them", parent.CommandPath())
}

// wrongArguments names the argument that is missing or extra, from the command's usage line. Cobra's own error gives
// only a count.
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
	remedy := "usage: " + cmd.UseLine()
	if other := mistakenFor[cmd.CommandPath()]; other != "" {
		remedy += "; " + other
	} else if cause == "ID is missing" || cause == "APPROVAL is missing" {
		remedy += "; rcd ls lists them"
	}
	return protocol.Errorf(protocol.CodeInvalid, "%s", cause).Fix("%s", remedy)
}

// commandLine writes out an rcd command for a hint, with this invocation's --machine flag if it has one.
func (a *app) commandLine(words ...string) string {
	if a.machine != "" {
		words = append([]string{"--machine", a.machine}, words...)
	}
	return "rcd " + strings.Join(words, " ")
}

// clashingFlags rewords cobra's error for flags that exclude each other, which ends with a list of those given.
func clashingFlags(cmd *cobra.Command, refused error) error {
	text := refused.Error()
	given, _, _ := strings.Cut(text[strings.LastIndex(text, "[")+1:], "]")
	flags := "--" + strings.Join(strings.Fields(given), " and --")
	return protocol.Errorf(protocol.CodeInvalid, "%s cannot be used together", flags).
		Fix("give one of them, or run: %s --help", cmd.CommandPath())
}
