package protocol

// SessionNamer is the arguments of an op that acts on one session.
type SessionNamer interface {
	// SessionName returns the id, the start of the id or the slug that the sender gave.
	SessionName() string
}

func (a AnswerCheckArgs) SessionName() string  { return a.Session }
func (a AttachShellArgs) SessionName() string  { return a.Session }
func (a AwaitResetArgs) SessionName() string   { return a.Session }
func (a BranchArgs) SessionName() string       { return a.Session }
func (a CommitArgs) SessionName() string       { return a.Session }
func (a DownloadArgs) SessionName() string     { return a.Session }
func (a DropContextArgs) SessionName() string  { return a.Session }
func (a EditPromptArgs) SessionName() string   { return a.Session }
func (a ExecArgs) SessionName() string         { return a.Session }
func (a FileArgs) SessionName() string         { return a.Session }
func (a FileSearchArgs) SessionName() string   { return a.Session }
func (a FindArgs) SessionName() string         { return a.Session }
func (a FolderArgs) SessionName() string       { return a.Session }
func (a ForkArgs) SessionName() string         { return a.Session }
func (a HandOffArgs) SessionName() string      { return a.Session }
func (a HistoryArgs) SessionName() string      { return a.Session }
func (a HoldPromptArgs) SessionName() string   { return a.Session }
func (a JoinDeskArgs) SessionName() string     { return a.Session }
func (a KeepArgs) SessionName() string         { return a.Session }
func (a LinesArgs) SessionName() string        { return a.Session }
func (a MergeArgs) SessionName() string        { return a.Session }
func (a OpenInEditorArgs) SessionName() string { return a.Session }
func (a OpenShellArgs) SessionName() string    { return a.Session }
func (a PageArgs) SessionName() string         { return a.Session }
func (a PatchArgs) SessionName() string        { return a.Session }
func (a HostArgs) SessionName() string         { return a.Session }
func (a PictureArgs) SessionName() string      { return a.Session }
func (a PortArgs) SessionName() string         { return a.Session }
func (a PreviewArgs) SessionName() string      { return a.Session }
func (a PromptArgs) SessionName() string       { return a.Session }
func (a PullRequestArgs) SessionName() string  { return a.Session }
func (a PurgeArgs) SessionName() string        { return a.Session }
func (a RemoveArgs) SessionName() string       { return a.Session }
func (a RenameArgs) SessionName() string       { return a.Session }
func (a ResolveArgs) SessionName() string      { return a.Session }
func (a RevertArgs) SessionName() string       { return a.Session }
func (a ReviewArgs) SessionName() string       { return a.Session }
func (a RewindArgs) SessionName() string       { return a.Session }
func (a ScreenshotArgs) SessionName() string   { return a.Session }
func (a SendArgs) SessionName() string         { return a.Session }
func (a SessionArgs) SessionName() string      { return a.Session }
func (a SetCheckArgs) SessionName() string     { return a.Session }
func (a SetArgs) SessionName() string          { return a.Session }
func (a SetupArgs) SessionName() string        { return a.Session }
func (a ShellArgs) SessionName() string        { return a.Session }
func (a StartExecArgs) SessionName() string    { return a.Session }
func (a TakeOverArgs) SessionName() string     { return a.Session }
