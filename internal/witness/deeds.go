package witness

import (
	"errors"
	"slices"
	"strings"

	"rcd/internal/base/plain"
	"rcd/internal/protocol"
)

const (
	answered = "answered a request"
	// maxNamed bounds a mode, folder or device in an alert.
	maxNamed = 120
)

// A deed is a use of a person's rights that the paired devices should know of.
type deed struct {
	// what completes "a program…". It holds no text from a session, since alerts outlive an erasure.
	// It is empty for a deed that only narrows access, which needs no alert.
	what    string
	session string
	// action and subject are for the audit log. They are empty where the session makes the entry itself.
	action, subject string
	// repeats is set for what a terminal does again and again in ordinary use.
	repeats bool
}

// A judge says what a command that has ended did, if it did anything.
type judge func(result any, err error) (_ deed, done bool)

// judgeOf is called before a command runs. It returns nil for one that is of no concern.
func (w *Witness) judgeOf(op string, args any) judge {
	switch op {
	case protocol.Pair.Name:
		return judgePairing
	case protocol.RevokeDevice.Name:
		return judgeRevocation
	case protocol.ChangeReach.Name:
		return judgeReach
	case protocol.AddWorkspace.Name, protocol.OpenRepository.Name:
		return judgeOpening(w.Workspaces, "opened the workspace ", "open_workspace")
	case protocol.AddRoot.Name:
		return judgeOpening(w.Roots, "opened every repository under ", "add_root")
	}
	switch args := args.(type) {
	case protocol.DecideArgs:
		return w.judgeAnswer(args)
	case protocol.SetArgs:
		return w.judgeMode(args)
	case protocol.SelfReviewArgs:
		return judgeSelfReview(args)
	case protocol.SetSetupArgs:
		return judgeSetup(args)
	case protocol.HostArgs:
		return judgeHost
	case protocol.AnswerCheckArgs:
		return judgeCheck(args.Answer.Allowed)
	case protocol.SetCheckArgs:
		return judgeCheck(strings.TrimSpace(args.Command) != "")
	case protocol.Mending:
		return judgeMending(args)
	case protocol.ConfirmArgs:
		return judgeMove(args)
	case protocol.NewSessionArgs:
		if args.TakeOver != "" { // so that the entry in the audit log names the program
			return func(any, error) (deed, bool) { return deed{}, false }
		}
	case protocol.StartExecArgs, protocol.StreamExecArgs, protocol.OpenShellArgs, protocol.AttachShellArgs,
		protocol.PreviewArgs, protocol.TakeOverArgs:
		// The session's own audit entry then names the program. No alert is due: the caller could run it anyway.
		return func(any, error) (deed, bool) { return deed{}, false }
	}
	return nil
}

func judgePairing(result any, err error) (deed, bool) {
	pairing, _ := result.(protocol.Pairing)
	return deed{what: "made a pairing link", action: "pair", subject: "link " + pairing.ID, repeats: true}, err == nil
}

// judgeReach tells of a closing too, which cuts devices off as a revocation does.
func judgeReach(result any, err error) (deed, bool) {
	change, _ := result.(protocol.ReachChange)
	var parts []string
	add := func(verb string, ways []protocol.Way) {
		for _, way := range ways {
			name := strings.TrimSpace(plain.Short(way.URL, maxNamed) + " (" + way.Kind + ")")
			parts = append(parts, verb+" the address "+name)
		}
	}
	add("opened", change.Opened)
	add("closed", change.Closed)
	what := strings.Join(parts, " and ")
	return deed{what: what, action: "change_reach", subject: what}, err == nil && what != ""
}

func judgeMove(args protocol.ConfirmArgs) judge {
	return func(result any, err error) (deed, bool) {
		move, _ := result.(protocol.Move)
		what := "let " + plain.Short(move.Name, maxNamed) + " move to " + plain.Short(move.To, maxNamed)
		return deed{what: what, action: "confirm_move", subject: move.Name}, args.Allow && err == nil
	}
}

func judgeRevocation(result any, err error) (deed, bool) {
	device, _ := result.(protocol.Device)
	what := "revoked the device " + plain.Short(device.Name, maxNamed)
	return deed{what: what, action: "revoke_device", subject: device.Name}, err == nil
}

func (w *Witness) judgeAnswer(args protocol.DecideArgs) judge {
	return func(_ any, err error) (deed, bool) {
		d := deed{what: answered}
		if request, err := w.Journal.Item(args.Approval); err == nil {
			d.session, d.repeats = request.Session, true
		}
		return d, err == nil
	}
}

func (w *Witness) judgeMode(args protocol.SetArgs) judge {
	if strings.TrimSpace(args.PermissionMode) == "" {
		return nil
	}
	session, _ := w.SessionID(args.Session)
	what := "asked for the permission mode " + plain.Short(args.PermissionMode, maxNamed)
	return func(_ any, err error) (deed, bool) {
		// This failure comes once the agent has been asked, and it may take the mode all the same.
		refusal, refused := errors.AsType[*protocol.Error](err)
		return deed{what: what, session: session}, !refused || refusal.Code == protocol.CodeFailed
	}
}

func judgeSelfReview(args protocol.SelfReviewArgs) judge {
	return func(_ any, err error) (deed, bool) {
		if !args.Allow {
			return deed{action: "forbid_mode", subject: "auto"}, err == nil
		}
		return deed{what: "allowed the permission mode auto", action: "allow_mode", subject: "auto"}, err == nil
	}
}

// judgeSetup tells of a recipe, since that runs unasked in every later session.
func judgeSetup(args protocol.SetSetupArgs) judge {
	return func(_ any, err error) (deed, bool) {
		what := "chose the setup of " + plain.Short(args.Dir, maxNamed)
		d := deed{what: what, action: "set_setup", subject: args.Dir}
		return d, err == nil && args.Answer != nil && !args.Answer.Empty()
	}
}

func judgeHost(_ any, err error) (deed, bool) {
	return deed{what: "let a confined session reach a host"}, err == nil
}

// judgeCheck tells of a refusal too, after which merges go unchecked.
func judgeCheck(allowed bool) judge {
	what := "turned a workspace's check off"
	if allowed {
		what = "let a workspace's check run unasked"
	}
	return func(_ any, err error) (deed, bool) {
		return deed{what: what, action: "answer_check", subject: what}, err == nil
	}
}

// judgeMending tells of a setting by which an agent's work is pushed with nobody asked.
func judgeMending(args protocol.Mending) judge {
	return func(_ any, err error) (deed, bool) {
		what := "let fixes for failed checks be pushed unasked from " + plain.Short(args.Dir, maxNamed)
		return deed{what: what, action: "set_mending", subject: args.Dir}, err == nil && args.Tries > 0
	}
}

// judgeOpening goes by what is open afterwards. Every rcd run sends the command, mostly for a folder that is open
// already, and it can fail after it has opened one.
func judgeOpening(open func() []string, did, action string) judge {
	before := open()
	return func(any, error) (deed, bool) {
		for _, dir := range open() {
			if !slices.Contains(before, dir) {
				return deed{what: did + plain.Short(dir, maxNamed), action: action, subject: dir}, true
			}
		}
		return deed{}, false
	}
}
