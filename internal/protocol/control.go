package protocol

import "time"

// The ops that control a session as its agent's own terminal would.
var (
	// GetOffer lists what a session's agent offered when it last ran.
	GetOffer = define[SessionArgs, Offer]("session.offer", Read)
	// Set answers once the agent has made the change or refused it. A stopped session keeps it for its next run.
	Set = define[SetArgs, None]("session.set", Write)
	// FindFiles completes a path after an @, best match first. A folder ends in a slash.
	FindFiles = define[FindArgs, Lines]("session.files", Read)
	// Upload stores a piece of a file that a prompt can then name. A repeat is harmless.
	Upload = define[UploadArgs, Attachment]("attachment.upload", Direct)
	// Download fetches a piece of a file that went with one of a session's prompts.
	Download = define[DownloadArgs, Piece]("attachment.download", Read)
	// EditPrompt replaces a queued prompt's text. It keeps its place and its files.
	EditPrompt = define[EditPromptArgs, None]("queue.edit", Write)
	// HoldPrompt keeps a queued prompt, and those behind it, from running while a person edits it. The hold ends when
	// that prompt is edited, released, rushed or cancelled.
	HoldPrompt = define[HoldPromptArgs, None]("queue.hold", Write)
	// RushPrompt puts a queued prompt first, and interrupts any turn for it.
	RushPrompt = define[PromptArgs, None]("queue.now", Write)
	// AwaitReset holds a session's prompts until its usage limit resets, and then lets them run.
	AwaitReset = define[AwaitResetArgs, None]("queue.await_reset", Write)
	// ListConversations lists what NewSessionArgs.Import can continue, newest first. It waits for every agent that it
	// asks, so a client that shows the list as it grows asks for each agent apart.
	ListConversations = define[ConversationArgs, ConversationList]("conversation.list", Direct)
	// TakeOver ends the program outside rcd that has a stopped session's conversation open.
	TakeOver = define[TakeOverArgs, None]("session.take_over", Direct)
	// HandOff stops a session's agent, and says how to open its conversation in a terminal outside rcd.
	HandOff = define[HandOffArgs, Handoff]("session.handoff", Local)
)

// The limits on attachments.
const (
	// MaxAttachment bounds one file, and MaxAttached all those of a prompt.
	MaxAttachment = 5 << 20
	MaxAttached   = 10 << 20
	// MaxAttachments bounds their number in a prompt.
	MaxAttachments = 10
	// MaxPiece bounds one Upload, so that a slow link still carries verdicts and heartbeats.
	MaxPiece = 128 << 10
)

// A Capability is something that only some agents support. Clients offer only what a session lists.
type Capability string

// The capabilities.
const (
	CanEditInput    Capability = "edit_input"
	CanAllowAlways  Capability = "always"
	CanWithdrawRule Capability = "withdraw_rule"
	CanQuestion     Capability = "questions"
	CanPlan         Capability = "plans"
	CanListTasks    Capability = "tasks"
	CanDelegate     Capability = "subagents"
	CanSetModel     Capability = "set_model"
	CanSetMode      Capability = "set_mode"
	CanListCommands Capability = "commands"
	CanSeeImages    Capability = "images"
	CanTitle        Capability = "titles"
	CanReportCost   Capability = "cost"
	CanImport       Capability = "import"
	CanHandOff      Capability = "handoff"
	CanLogIn        Capability = "login"
	CanSandbox      Capability = "sandbox"
	CanDraft        Capability = "drafts"
)

// A Choice is a model, a permission mode or a slash command that an agent offers.
type Choice struct {
	// ID is the value that selects the choice. For a slash command it is the name without the slash.
	ID          string `json:"id"`
	Label       string `json:"label,omitempty"`
	Description string `json:"description,omitempty"`
	// Guarded marks a permission mode that rcd knows to leave commands to a
	// person. Any other is refused unless config.toml lists it.
	Guarded bool `json:"guarded,omitempty"`
	// Forbidden marks a permission mode that Set would refuse.
	Forbidden bool `json:"forbidden,omitempty"`
}

// An Offer is what can be chosen in a session.
type Offer struct {
	Models   []Choice `json:"models,omitempty"`
	Modes    []Choice `json:"modes,omitempty"`
	Commands []Choice `json:"commands,omitempty"`
}

// SetArgs changes a session's model, its permission mode or both.
type SetArgs struct {
	Session        string `json:"session"`
	Model          string `json:"model,omitempty"`
	PermissionMode string `json:"permission_mode,omitempty"`
}

// FindArgs is what has been typed of a path in a session's directory.
type FindArgs struct {
	Session string `json:"session"`
	Query   string `json:"query"`
}

// HoldPromptArgs names a queued prompt that a person has begun to edit.
type HoldPromptArgs struct {
	Session string `json:"session"`
	Prompt  string `json:"prompt"`
	// Cancel ends the hold, and leaves the text as it is.
	Cancel bool `json:"cancel,omitempty"`
}

// EditPromptArgs is the new text of a queued prompt.
type EditPromptArgs struct {
	Session string `json:"session"`
	Prompt  string `json:"prompt"`
	Text    string `json:"text"`
}

// AwaitResetArgs asks for the queue to go on when the limit resets, or takes that back.
type AwaitResetArgs struct {
	Session string `json:"session"`
	Cancel  bool   `json:"cancel,omitempty"`
}

// A Limit is a usage limit that an agent has reached.
type Limit struct {
	// Resets is absent when unknown.
	Resets time.Time `json:"resets,omitzero"`
	// Awaited is set after AwaitReset.
	Awaited bool `json:"awaited,omitempty"`
}

// SideUsage is what a session's calls outside any turn consumed, such as those for titles.
type SideUsage struct {
	Calls int `json:"calls"`
	// Usage is absent when the agent reported none.
	Usage *Usage `json:"usage,omitempty"`
}

// TaskStatus is how far a Task is.
type TaskStatus string

// The task statuses.
const (
	TaskPending TaskStatus = "pending"
	TaskActive  TaskStatus = "in_progress"
	TaskDone    TaskStatus = "completed"
)

// A Task is one entry of the list that an agent keeps of its own work.
type Task struct {
	Text   string     `json:"text"`
	Status TaskStatus `json:"status"`
}

// ContextUse is how full the model's context is, in tokens.
type ContextUse struct {
	Used int64 `json:"used"`
	// Window is absent when unknown.
	Window int64 `json:"window,omitempty"`
}

// A Conversation is one that a person began in an agent's own terminal program.
type Conversation struct {
	// ID is the agent's own.
	ID    string `json:"id"`
	Agent string `json:"agent"`
	Title string `json:"title"`
	// Dir is the workspace, or the folder in it, where it began.
	Dir     string    `json:"dir"`
	Updated time.Time `json:"updated"`
	// Live is set when a terminal seems to have it open still.
	Live bool `json:"live,omitempty"`
	// TakeOver is set when rcd knows which processes those are, and lists them. To end them and import it, send its
	// token as NewSessionArgs.TakeOver. Without that the import is refused.
	TakeOver *Consent `json:"take_over,omitempty"`
}

// TakeOverArgs has the token of the Advice.Ask that a person has agreed to.
type TakeOverArgs struct {
	Session string `json:"session"`
	Token   string `json:"token"`
}

// ConversationArgs names a workspace as NewSessionArgs does, and may name one agent.
type ConversationArgs struct {
	Dir   string `json:"dir,omitempty"`
	Agent string `json:"agent,omitempty"`
}

// A ConversationList holds the conversations that can be imported. It leaves out those that a session has already.
type ConversationList struct {
	Conversations []Conversation `json:"conversations"`
	// Warnings names each agent that could not be asked, and why.
	Warnings []string `json:"warnings,omitempty"`
}

// HandOffArgs names a session, and the process that will become the agent's terminal program.
type HandOffArgs struct {
	Session string `json:"session"`
	PID     int    `json:"pid"`
}

// A Handoff is the command that opens a conversation in the agent's own terminal program.
type Handoff struct {
	Command []string `json:"command"`
	Dir     string   `json:"dir"`
	// Env holds the variables that name the session's ports.
	Env []string `json:"env,omitempty"`
}

// UploadArgs is a piece of a file. Pieces go in order.
type UploadArgs struct {
	// ID is empty for the first piece, whose result gives it.
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Size is that of the whole file.
	Size   int `json:"size"`
	Offset int `json:"offset,omitempty"`
	// Data is in base64.
	Data string `json:"data"`
}

// DownloadArgs selects a piece of an Attachment.
type DownloadArgs struct {
	Session string `json:"session"`
	ID      string `json:"id"`
	Offset  int    `json:"offset,omitempty"`
}

// A Piece is up to MaxPiece bytes of a file.
type Piece struct {
	// Data is in base64.
	Data string `json:"data"`
	// Next is the following piece's offset, and absent after the last.
	Next int `json:"next,omitempty"`
}

// An Attachment is a file that goes with a prompt.
type Attachment struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Size int    `json:"size"`
	// Image is the media type of an image that a model can look at, and otherwise absent.
	Image string `json:"image,omitempty"`
}
