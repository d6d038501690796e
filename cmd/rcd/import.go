package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rcd/internal/base/plain"
	"rcd/internal/client"
	"rcd/internal/protocol"
)

func init() { register(newImport) }

func newImport(a *app) *cobra.Command {
	var args protocol.NewSessionArgs
	cmd := &cobra.Command{
		Use:   "import [CONVERSATION]",
		Short: "Continue a conversation that began in an agent's own terminal program",
		Long: `List the conversations that began in a workspace in an agent's own terminal program.
Given the id of one, or a unique prefix, continue it as a session and print that
session's id. It goes on in the folder where it began, not in a worktree.
If a program still has it open, rcd asks whether to end that program and take over.`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&args.Dir, "dir", "",
		"the workspace `DIR` (default: the one that holds the current directory)")
	cmd.Flags().StringVar(&args.Agent, "agent", "", "look only at the agent `NAME`")
	cmd.Flags().StringVar(&args.Title, "title", "", "the session's title (default: the conversation's)")
	attach := cmd.Flags().Bool("attach", false, "attach to the session")
	takeOver := cmd.Flags().Bool("take-over", false, "end the program that has it open, without asking")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, words []string) (err error) {
		if a.machine == "" {
			args.Dir, err = filepath.Abs(args.Dir)
			if err != nil {
				return err
			}
		}
		args.Import = strings.Join(words, "")
		if args.Import == "" {
			where := protocol.ConversationArgs{Dir: args.Dir, Agent: args.Agent}
			return a.listConversations(cmd.Context(), where, *asJSON)
		}
		return a.importConversation(cmd, args, *takeOver, *attach)
	}
	return cmd
}

func (a *app) importConversation(cmd *cobra.Command, args protocol.NewSessionArgs, takeOver, attach bool) error {
	err := a.startSession(cmd, args, attach)
	refusal, refused := errors.AsType[*protocol.Error](err)
	if !refused || refusal.Advice == nil || refusal.Advice.Ask == nil {
		return err
	}
	if !agreeTo(refusal.Advice.Ask, takeOver) {
		return err
	}
	args.TakeOver = refusal.Advice.Ask.Token
	return a.startSession(cmd, args, attach)
}

func (a *app) listConversations(ctx context.Context, args protocol.ConversationArgs, asJSON bool) error {
	if asJSON {
		list, err := call(ctx, a, protocol.ListConversations, args)
		warnOf(list)
		if err != nil {
			return err
		}
		return printJSON(list.Conversations)
	}
	c, err := a.dial(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	agents, err := importers(ctx, c, args.Agent)
	if err != nil {
		return err
	}
	table := conversationTable{agentWidth: len("AGENT"), printed: map[string]bool{}}
	for _, agent := range agents {
		table.agentWidth = max(table.agentWidth, len(agent.Name))
	}
	// Some agents must start before they can answer, so their rows are printed as they come.
	answers := askEach(ctx, c, args.Dir, agents)
	quick := quickAnswers(answers, len(agents))
	err = table.print(quick...)
	for range len(agents) - len(quick) {
		if err == nil {
			err = table.print(<-answers)
		}
	}
	if err != nil {
		return err
	}
	if len(table.printed) == 0 {
		say("There is no conversation to import in this workspace.")
		return nil
	}
	say("Continue one with: rcd import CONVERSATION")
	return nil
}

// A listing is what one agent has to import. rank is that agent's place among those that were asked.
type listing struct {
	protocol.ConversationList
	rank int
	err  error
}

// askEach asks the agents at once, except that those which are one program take turns. A conversation that they share
// is then listed under the one that would import it.
func askEach(ctx context.Context, c *client.Client, dir string, agents []protocol.Agent) <-chan listing {
	ranksByProgram := map[string][]int{}
	for rank, agent := range agents {
		program := agent.Protocol
		if program == "acp" { // which many programs speak
			program += " " + agent.Name
		}
		ranksByProgram[program] = append(ranksByProgram[program], rank)
	}
	answers := make(chan listing, len(agents))
	for _, ranks := range ranksByProgram {
		go func() {
			for _, rank := range ranks {
				where := protocol.ConversationArgs{Dir: dir, Agent: agents[rank].Name}
				list, err := client.Call(ctx, c, protocol.ListConversations, where)
				answers <- listing{list, rank, err}
			}
		}()
	}
	return answers
}

// quickAnswers returns those that come within a moment of the first, in the agents' order, to be sorted together.
func quickAnswers(answers <-chan listing, asked int) []listing {
	quick := []listing{<-answers}
	moment := time.After(time.Second / 2)
	for late := false; !late && len(quick) < asked; {
		select {
		case answer := <-answers:
			quick = append(quick, answer)
		case <-moment:
			late = true
		}
	}
	slices.SortFunc(quick, func(a, b listing) int { return a.rank - b.rank })
	return quick
}

// importers returns the agent that was named, or else all that can import. With none of those it returns one without
// a name, so that the daemon still checks the workspace.
func importers(ctx context.Context, c *client.Client, named string) (agents []protocol.Agent, _ error) {
	if named != "" {
		return []protocol.Agent{{Name: named}}, nil
	}
	status, err := client.Call(ctx, c, protocol.GetStatus, protocol.None{})
	for _, agent := range status.Agents {
		if agent.Available && slices.Contains(agent.Capabilities, protocol.CanImport) {
			agents = append(agents, agent)
		}
	}
	if agents == nil {
		agents = []protocol.Agent{{}}
	}
	return agents, err
}

func warnOf(list protocol.ConversationList) {
	for _, warning := range list.Warnings {
		say("warning: " + warning)
	}
}

// A conversationTable is printed in pieces, so its columns have fixed widths.
type conversationTable struct {
	agentWidth int
	// printed holds ids, since two agents can be one program with one store.
	printed map[string]bool
}

func (t conversationTable) print(listings ...listing) error {
	var conversations []protocol.Conversation
	for _, l := range listings {
		if l.err != nil {
			return l.err
		}
		warnOf(l.ConversationList)
		conversations = append(conversations, l.Conversations...)
	}
	slices.SortStableFunc(conversations, func(a, b protocol.Conversation) int { return b.Updated.Compare(a.Updated) })
	var text strings.Builder
	row := func(id, agent, updated, state, title string) {
		fmt.Fprintf(&text, "%-36s  %-*s  %-12s  %-10s  %s\n",
			plain.Line(id), t.agentWidth, plain.Line(agent), updated, state, plain.Line(title))
	}
	for _, c := range conversations {
		if t.printed[c.ID] {
			continue
		}
		if len(t.printed) == 0 {
			row("CONVERSATION", "AGENT", "UPDATED", "STATE", "TITLE")
		}
		t.printed[c.ID] = true
		state := "-"
		if c.Live {
			state = "still open"
		}
		row(c.ID, c.Agent, c.Updated.Local().Format("Jan 2 15:04"), state, c.Title)
	}
	_, err := os.Stdout.WriteString(text.String())
	return err
}
