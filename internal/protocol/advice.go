package protocol

// A Step is what a person can do about an Error. A terminal prints the Error's Remedy, which names a command. A client
// with no command line words the Step itself, and offers a button where it has one.
type Step string

// The steps.
const (
	// StepAtMachine takes a terminal or an editor on the machine, so the Remedy is all there is to say.
	StepAtMachine Step = "at_machine"
	// StepLookAgain is for a name that is not in its list, or is no longer.
	StepLookAgain     Step = "look_again"
	StepDoctor        Step = "doctor"
	StepRestore       Step = "restore"
	StepPurge         Step = "purge"
	StepOpenSession   Step = "open_session"
	StepOnlySession   Step = "only_session"
	StepStop          Step = "stop"
	StepStopAnother   Step = "stop_another"
	StepInterrupt     Step = "interrupt"
	StepSendPrompt    Step = "send_prompt"
	StepSendQueued    Step = "send_queued"
	StepCancelQueued  Step = "cancel_queued"
	StepAnswer        Step = "answer"
	StepChooseSetting Step = "choose_setting"
	StepNewSession    Step = "new_session"
	StepChooseBase    Step = "choose_base"
	StepRetrySetup    Step = "retry_setup"
	StepSetCheck      Step = "set_check"
	StepCommit        Step = "commit"
	StepSquash        Step = "squash"
	StepChooseTarget  Step = "choose_target"
	StepPush          Step = "push"
	StepRewind        Step = "rewind"
	// StepTakeOver is to put Advice.Ask to the person, and then give its token to the import, or with a Session to
	// session.take_over.
	StepTakeOver Step = "take_over"
	// StepTrust is to show Advice.Trust to the person, and then give its token to the new session.
	StepTrust Step = "trust"
	// StepLogin is to open a shell with Login.
	StepLogin Step = "login"
	// StepAllowHost is to show the session's Confined.Refused, where a person can allow one.
	StepAllowHost Step = "allow_host"
)

// Advice is a remedy as a code and its facts.
type Advice struct {
	Step Step `json:"step"`
	// Session is the id of the session to act on, if that is not the one which the command or the item names.
	Session string `json:"session,omitempty"`
	// Ask goes with StepTakeOver.
	Ask *Consent `json:"ask,omitempty"`
	// Trust goes with StepTrust.
	Trust *Trust `json:"trust,omitempty"`
}

// Offer gives e's remedy as a step too, and returns e. Every remedy that names a command needs one.
func (e *Error) Offer(step Step) *Error { return e.OfferOn("", step) }

// OfferOn is Offer for a step on another session.
func (e *Error) OfferOn(session string, step Step) *Error {
	e.Advice = &Advice{Step: step, Session: session}
	return e
}
