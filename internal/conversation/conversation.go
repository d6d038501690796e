// Package conversation finds the conversations that a person began in an agent's own terminal program, so that a
// session can continue one.
package conversation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"rcd/internal/agent"
	"rcd/internal/agent/registry"
	"rcd/internal/base/counter"
	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/gate"
	"rcd/internal/journal/store"
	"rcd/internal/protocol"
	"rcd/internal/server"
	"rcd/internal/session"
	"rcd/internal/state/consent"
	"rcd/internal/state/keyfile"
)

const (
	// listPatience is how long an agent, which may have to start for it, gets to list its conversations.
	listPatience = 45 * time.Second
	maxListed    = 100
)

// A Finder asks the agents. It has no state of its own.
type Finder struct {
	Agents registry.Registry
	Keys   *keyfile.Ring
	// State is the folder in which drivers may keep files.
	State string
	// Workspace returns the one that a folder belongs to.
	Workspace func(dir string) (consent.Workspace, error)
	// CheckUnowned refuses a conversation that a session has already.
	CheckUnowned func(id string) error
	// OtherWriter is as in session.Env.
	OtherWriter func(self *session.Record, conversation string) *session.Record
	// FindSession returns the listed session that a client has named.
	FindSession func(name string) (Session, error)
	// Quote hides the keys in what an agent said.
	Quote func(string) string
	// Store has the audit log.
	Store    *store.Store
	Counters *counter.Set
	// Grace is what a program that is taken over gets between SIGTERM and SIGKILL.
	Grace time.Duration
}

// List is the op that returns a workspace's conversations which no session has, newest first.
func (f Finder) List(call *server.Call, args protocol.ConversationArgs) (protocol.ConversationList, error) {
	list, err := f.gather(call.Ctx, args, "")
	list.Conversations = list.Conversations[:min(len(list.Conversations), maxListed)]
	return list, err
}

// gather asks all agents at once and takes their answers in order. It waits for no more once it has the id wanted.
func (f Finder) gather(
	ctx context.Context, args protocol.ConversationArgs, wanted string,
) (protocol.ConversationList, error) {
	list := protocol.ConversationList{Conversations: []protocol.Conversation{}}
	w, err := f.Workspace(args.Dir)
	if err != nil {
		return list, err
	}
	programs, err := f.Agents.Importers(args.Agent)
	if err != nil {
		return list, err
	}
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	var asking sync.WaitGroup
	defer asking.Wait() // so that no agent which was started to answer is left running
	defer cancel()
	answers := make([]chan answer, len(programs))
	for i, p := range programs {
		answers[i] = make(chan answer, 1)
		asking.Go(func() {
			found, err := f.ask(ctx, p, w.Dir)
			answers[i] <- answer{found, err}
		})
	}

	seen := map[string]bool{} // two agents can be one program, with one store
	for i, p := range programs {
		got := <-answers[i]
		if got.err != nil {
			failure := plain.Short(f.Quote(protocol.Reason(got.err)), session.MaxHead)
			list.Warnings = append(list.Warnings, fmt.Sprintf("%s: %s", p.Name, failure))
		}
		for _, conversation := range got.conversations {
			if !seen[conversation.ID] && f.CheckUnowned(conversation.ID) == nil {
				seen[conversation.ID] = true
				list.Conversations = append(list.Conversations, conversation)
			}
		}
		if wanted != "" && seen[wanted] {
			break
		}
	}
	slices.SortStableFunc(list.Conversations, func(a, b protocol.Conversation) int {
		return b.Updated.Compare(a.Updated)
	})
	return list, nil
}

// An answer is what one agent has listed.
type answer struct {
	conversations []protocol.Conversation
	err           error
}

func (f Finder) ask(ctx context.Context, p registry.Program, dir string) ([]protocol.Conversation, error) {
	importer, ok := registry.Driver(p.Protocol).(agent.Importer)
	if !ok {
		return nil, nil
	}
	env, err := p.Prepare(f.State, f.Keys.WithKeys())
	if err != nil {
		return nil, err
	}
	all, err := importer.Conversations(ctx, agent.Place{Command: p.Command, Env: env, Dir: dir})
	open := f.writersOf(p)
	var usable []protocol.Conversation
	for _, conversation := range all {
		began := cmp.Or(conversation.Dir, dir)
		if !gate.Within(disk.RealPath(began), dir) {
			continue // before it is opened, for which macOS may ask the user
		}
		began, err := gate.RealDir(began)
		if err == nil && len(conversation.ID) <= session.MaxSummary {
			conversation.Agent = p.Name
			conversation.Title = session.TitleFrom(conversation.Title)
			conversation.Dir = began
			its := open.of(conversation.ID)
			conversation.Live = conversation.Live || len(its) > 0
			conversation.TakeOver = its.question()
			usable = append(usable, conversation)
		}
	}
	return usable, err
}

// Find finds the one to import by its id, or a unique prefix of that.
func (f Finder) Find(call *server.Call, args protocol.NewSessionArgs) (none protocol.Conversation, _ error) {
	if args.Base != "" || args.Branch != "" {
		return none, protocol.Errorf(protocol.CodeInvalid,
			"an imported conversation goes on where it began, on no base or branch of its own").Fix("leave that out")
	}
	typed := strings.TrimSpace(args.Import)
	if err := f.CheckUnowned(typed); err != nil {
		return none, err
	}
	list, err := f.gather(call.Ctx, protocol.ConversationArgs{Dir: args.Dir, Agent: args.Agent}, typed)
	if err != nil {
		return none, err
	}
	matching := slices.DeleteFunc(list.Conversations, func(c protocol.Conversation) bool {
		return typed == "" || !strings.HasPrefix(strings.ToLower(c.ID), strings.ToLower(typed))
	})
	switch quoted := plain.Short(typed, session.MaxTitle); len(matching) {
	case 0:
		return none, protocol.Errorf(protocol.CodeNotFound,
			"there is no conversation %q to import here, or it is a session already", quoted).
			Fix("%s", strings.Join(append(list.Warnings, "list them with: rcd import"), "; ")).
			Offer(protocol.StepLookAgain)
	case 1:
		return matching[0], nil
	default:
		const format = "%q is ambiguous: it matches %d conversations"
		return none, protocol.Errorf(protocol.CodeAmbiguous, format, quoted, len(matching)).Fix("give a whole id")
	}
}
