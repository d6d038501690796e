// Code generated from internal/protocol by `make generate`. DO NOT EDIT.

export const maxAttached = 10485760;
export const maxAttachment = 5242880;
export const maxAttachments = 10;
export const maxMessage = 16777216;
export const maxPiece = 131072;
export const maxPrompt = 1048576;
export const maxResolved = 200;
export const protocolVersion = 1;

export interface Ops {
  "approval.decide": { args: DecideArgs; result: Record<string, never> };
  "attachment.download": { args: DownloadArgs; result: Piece };
  "attachment.upload": { args: UploadArgs; result: Attachment };
  "attend": { args: Record<string, never>; result: Record<string, never> };
  "audit": { args: AuditArgs; result: AuditPage };
  "body": { args: BodyArgs; result: BodyPage };
  "browser.link": { args: LinkBrowserArgs; result: Record<string, never> };
  "browser.screenshot": { args: ScreenshotArgs; result: Record<string, never> };
  "browser.status": { args: Record<string, never>; result: Browser };
  "browser.tabs": { args: SessionArgs; result: TabList };
  "check.answer": { args: AnswerCheckArgs; result: Record<string, never> };
  "check.fix": { args: SessionArgs; result: Created };
  "check.set": { args: SetCheckArgs; result: Record<string, never> };
  "check.start": { args: SessionArgs; result: Record<string, never> };
  "checkpoint.list": { args: SessionArgs; result: CheckpointList };
  "checkpoint.rewind": { args: RewindArgs; result: Change };
  "clone.drop": { args: DropCloneArgs; result: Record<string, never> };
  "clone.list": { args: Record<string, never>; result: Clones };
  "clone.start": { args: CloneArgs; result: Clone };
  "confinement.allow": { args: HostArgs; result: Record<string, never> };
  "confinement.get": { args: SessionArgs; result: Confinement };
  "continue": { args: ContinueArgs; result: Lines };
  "conversation.list": { args: ConversationArgs; result: ConversationList };
  "desk.attach": { args: AttachShellArgs; result: Record<string, never> };
  "desk.join": { args: JoinDeskArgs; result: Seat };
  "desk.open": { args: OpenDeskArgs; result: Created };
  "device.move": { args: Record<string, never>; result: Pairing };
  "device.rename": { args: RenameDeviceArgs; result: Device };
  "device.revoke": { args: DeviceArgs; result: Device };
  "disk.clean": { args: CleanArgs; result: Change };
  "disk.use": { args: Record<string, never>; result: DiskUse };
  "doctor": { args: Record<string, never>; result: Report };
  "exec.prompt": { args: ExecArgs; result: ExecPromptText };
  "exec.start": { args: StartExecArgs; result: Created };
  "exec.stop": { args: ExecArgs; result: Record<string, never> };
  "exec.stream": { args: StreamExecArgs; result: Record<string, never> };
  "export": { args: HistoryArgs; result: ExportPage };
  "files.lines": { args: LinesArgs; result: Passage };
  "files.list": { args: FolderArgs; result: Listing };
  "files.picture": { args: PictureArgs; result: PictureData };
  "files.resolve": { args: ResolveArgs; result: Resolutions };
  "files.search": { args: FileSearchArgs; result: FileMatches };
  "follow": { args: FollowArgs; result: Record<string, never> };
  "forge.issues": { args: DirArgs; result: Issues };
  "git.commit": { args: CommitArgs; result: Change };
  "git.lag": { args: DirArgs; result: Lag };
  "git.merge": { args: MergeArgs; result: Change };
  "git.pr": { args: PullRequestArgs; result: Change };
  "git.pull": { args: BranchArgs; result: Change };
  "git.push": { args: BranchArgs; result: Change };
  "git.push_base": { args: SessionArgs; result: Change };
  "git.update": { args: BranchArgs; result: Change };
  "history": { args: HistoryArgs; result: HistoryPage };
  "ide.drop": { args: DropContextArgs; result: Record<string, never> };
  "ide.open": { args: OpenInEditorArgs; result: Record<string, never> };
  "ide.status": { args: EditorArgs; result: EditorStatus };
  "ide.use": { args: UseEditorArgs; result: EditorStatus };
  "lsp.check": { args: SessionArgs; result: DiagnosticReport };
  "lsp.reload": { args: Record<string, never>; result: LanguageServers };
  "lsp.status": { args: Record<string, never>; result: LanguageServers };
  "machine.rename": { args: MachineName; result: MachineName };
  "machine.self_review": { args: SelfReviewArgs; result: Record<string, never> };
  "move.confirm": { args: ConfirmArgs; result: Move };
  "page.show": { args: PageArgs; result: Page };
  "pair": { args: Record<string, never>; result: Pairing };
  "ping": { args: Record<string, never>; result: Record<string, never> };
  "port.forward": { args: ForwardArgs; result: Record<string, never> };
  "port.list": { args: SessionArgs; result: PortList };
  "port.stop": { args: PortArgs; result: Record<string, never> };
  "port.stream": { args: ForwardArgs; result: Record<string, never> };
  "pr.merge": { args: MergePullArgs; result: Change };
  "pr.refresh": { args: SessionArgs; result: PullRequest };
  "pr.send": { args: FeedbackArgs; result: Change };
  "preview.open": { args: PreviewArgs; result: PreviewLink };
  "push.get": { args: Record<string, never>; result: PushState };
  "push.set": { args: PushSubscription; result: Record<string, never> };
  "push.stop": { args: Record<string, never>; result: Record<string, never> };
  "push.test": { args: Record<string, never>; result: Record<string, never> };
  "queue.await_reset": { args: AwaitResetArgs; result: Record<string, never> };
  "queue.cancel": { args: PromptArgs; result: Record<string, never> };
  "queue.edit": { args: EditPromptArgs; result: Record<string, never> };
  "queue.hold": { args: HoldPromptArgs; result: Record<string, never> };
  "queue.now": { args: PromptArgs; result: Record<string, never> };
  "queue.release": { args: PromptArgs; result: Record<string, never> };
  "reach.change": { args: ReachArgs; result: ReachChange };
  "reach.check": { args: Record<string, never>; result: Bridge };
  "repository.create": { args: CreateRepositoryArgs; result: Repository };
  "repository.list": { args: Record<string, never>; result: Repositories };
  "repository.open": { args: OpenRepositoryArgs; result: Opened };
  "restart": { args: Record<string, never>; result: Record<string, never> };
  "review.files": { args: ReviewArgs; result: Review };
  "review.patch": { args: PatchArgs; result: FileText };
  "review.read": { args: FileArgs; result: FileText };
  "review.revert": { args: RevertArgs; result: Change };
  "root.add": { args: RootArgs; result: Record<string, never> };
  "root.remove": { args: RootArgs; result: Lines };
  "rule.list": { args: Record<string, never>; result: RuleList };
  "rule.withdraw": { args: RuleArgs; result: Record<string, never> };
  "schedule.add": { args: AddScheduleArgs; result: Schedule };
  "schedule.list": { args: Record<string, never>; result: ScheduleList };
  "schedule.pause": { args: ScheduleArgs; result: Record<string, never> };
  "schedule.remove": { args: ScheduleArgs; result: Record<string, never> };
  "schedule.resume": { args: ScheduleArgs; result: Record<string, never> };
  "schedule.run": { args: ScheduleArgs; result: Created };
  "search": { args: SearchArgs; result: SearchPage };
  "session.draft": { args: DraftArgs; result: Drafted };
  "session.files": { args: FindArgs; result: Lines };
  "session.fork": { args: ForkArgs; result: Created };
  "session.get": { args: SessionArgs; result: Session };
  "session.handoff": { args: HandOffArgs; result: Handoff };
  "session.interrupt": { args: SessionArgs; result: Record<string, never> };
  "session.list": { args: ListArgs; result: SessionList };
  "session.looking": { args: SessionArgs; result: Record<string, never> };
  "session.new": { args: NewSessionArgs; result: Created };
  "session.offer": { args: SessionArgs; result: Offer };
  "session.prepare": { args: NewSessionArgs; result: Record<string, never> };
  "session.remove": { args: RemoveArgs; result: Change };
  "session.rename": { args: RenameArgs; result: Record<string, never> };
  "session.restore": { args: SessionArgs; result: Change };
  "session.resume": { args: SessionArgs; result: Record<string, never> };
  "session.retry": { args: SessionArgs; result: Record<string, never> };
  "session.send": { args: SendArgs; result: Created };
  "session.set": { args: SetArgs; result: Record<string, never> };
  "session.stderr": { args: SessionArgs; result: Lines };
  "session.stop": { args: SessionArgs; result: Record<string, never> };
  "session.take_over": { args: TakeOverArgs; result: Record<string, never> };
  "session.unprepare": { args: Record<string, never>; result: Record<string, never> };
  "setup.retry": { args: SetupArgs; result: Record<string, never> };
  "shell.attach": { args: AttachShellArgs; result: Record<string, never> };
  "shell.close": { args: ShellArgs; result: Record<string, never> };
  "shell.open": { args: OpenShellArgs; result: Created };
  "shutdown": { args: Record<string, never>; result: Record<string, never> };
  "status": { args: Record<string, never>; result: Status };
  "trash.list": { args: Record<string, never>; result: TrashList };
  "trash.purge": { args: PurgeArgs; result: Change };
  "tries.keep": { args: KeepArgs; result: Change };
  "tries.list": { args: SessionArgs; result: SessionList };
  "unfollow": { args: Record<string, never>; result: Record<string, never> };
  "watch": { args: WatchArgs; result: Record<string, never> };
  "watch.older": { args: OlderSessions; result: OlderSessions };
  "workspace.add": { args: WorkspaceArgs; result: Workspace };
  "workspace.mending": { args: DirArgs; result: Mending };
  "workspace.remove": { args: WorkspaceArgs; result: Record<string, never> };
  "workspace.set_mending": { args: Mending; result: Record<string, never> };
  "workspace.set_setup": { args: SetSetupArgs; result: Record<string, never> };
  "workspace.setup": { args: GetSetupArgs; result: WorkspaceSetup };
}

export interface Activity {
  at: string;
  text: string;
}

export interface Actor {
  device?: string;
  name: string;
  program?: string;
  parent?: string;
}

export interface AddScheduleArgs {
  cron?: string;
  at?: string;
  new: NewSessionArgs;
}

export interface Address {
  kind: string;
  url?: string;
  kept?: boolean;
  state: AddressState;
  error?: ProtocolError;
  lines?: string[];
}

export type AddressState = "checking" | "working" | "down";

export interface Advice {
  step: Step;
  session?: string;
  ask?: Consent;
  trust?: Trust;
}

export interface Agent {
  name: string;
  label: string;
  protocol?: string;
  available: boolean;
  capabilities?: Capability[];
  modes?: Choice[];
}

export interface Alert {
  id: string;
  at: string;
  what: string;
  session?: string;
  who: string;
  by: Actor;
}

export interface AnswerCheckArgs {
  session: string;
  answer: CheckAnswer;
}

export type AnswerKind = "option" | "number" | "integer";

export interface Approval {
  id: string;
  session: string;
  kind: ApprovalKind;
  tool: string;
  summary: string;
  dir: string;
  input?: unknown;
  input_ref?: Ref;
  detail: Detail;
  questions?: Question[];
  warning?: string;
  rule?: Rule;
  delegate?: string;
  verdicts: Verdict[];
  state: ApprovalState;
  expires?: string;
  closed?: string;
  verdict?: Verdict;
  answers?: string[][];
  by?: Actor;
  reason?: string;
  edited?: Detail;
}

export type ApprovalKind = "tool" | "question" | "plan";

export type ApprovalState = "open" | "allowed" | "denied" | "expired" | "closed";

export interface AttachShellArgs {
  session: string;
  shell: string;
  cols: number;
  rows: number;
}

export interface Attachment {
  id: string;
  name: string;
  size: number;
  image?: string;
}

export interface AuditArgs {
  session?: string;
  after?: number;
}

export interface AuditPage {
  decisions: Decision[];
  next?: number;
}

export interface AwaitResetArgs {
  session: string;
  cancel?: boolean;
}

export interface Body {
  text: string;
  ref?: Ref;
}

export interface BodyArgs {
  ref: string;
  offset?: number;
}

export interface BodyPage {
  text: string;
  next?: number;
}

export interface BranchArgs {
  session: string;
  confirm?: string;
}

export interface Bridge {
  state: BridgeState;
  transport: string;
  url: string;
  local_only: boolean;
  since: string;
  error?: ProtocolError;
  addresses?: Address[];
  moves?: Move[];
}

export type BridgeState = "connected" | "connecting" | "failed" | "refused";

export interface Browser {
  connected: boolean;
  installed: boolean;
  headless: boolean;
  reason?: string;
  remedy?: string;
}

export type Capability = "edit_input" | "always" | "withdraw_rule" | "questions" | "plans" | "tasks" | "subagents" | "set_model" | "set_mode" | "commands" | "images" | "titles" | "cost" | "import" | "handoff" | "login" | "sandbox" | "drafts";

export interface Change {
  summary: string;
  warning?: string;
  summary_hint?: string;
  warning_hint?: string;
  ask?: Consent;
  conflict?: Conflict;
  check?: Check;
  undo?: number;
  final?: boolean;
  commit?: string;
  unpushed?: boolean;
  url?: string;
  session?: string;
  teardown?: Consent;
}

export interface ChangeCount {
  files: number;
  added: number;
  deleted: number;
}

export interface ChangedFile {
  path: string;
  old_path?: string;
  status: FileStatus;
  old_mode?: string;
  mode?: string;
  added: number;
  deleted: number;
  binary?: boolean;
  uncommitted?: boolean;
  committed?: boolean;
}

export interface Check {
  state: CheckState;
  command: string;
  at: string;
  stale?: boolean;
  comparing?: boolean;
  changed?: string;
  text?: string;
  ending?: string;
  item?: string;
  retries?: number;
}

export interface CheckAnswer {
  command: string;
  allowed: boolean;
  own?: boolean;
}

export type CheckState = "running" | "passed" | "failed" | "asking" | "unknown";

export interface Checkpoint {
  number: number;
  kind: CheckpointKind;
  at: string;
  label: string;
}

export type CheckpointKind = "turn" | "revert" | "rewind" | "update";

export interface CheckpointList {
  checkpoints: Checkpoint[];
}

export interface Choice {
  id: string;
  label?: string;
  description?: string;
  guarded?: boolean;
  forbidden?: boolean;
}

export interface CleanArgs {
  sessions?: string[];
}

export interface Clone {
  id: string;
  root: string;
  name: string;
  url: string;
  phase?: string;
  percent: number;
  done?: boolean;
  error?: ProtocolError;
}

export interface CloneArgs {
  root: string;
  url: string;
  name?: string;
}

export interface Clones {
  clones: Clone[];
}

export type Code = "malformed" | "unknown_op" | "invalid" | "too_large" | "not_found" | "ambiguous" | "forbidden" | "stale" | "closed" | "limit" | "conflict" | "gate" | "storage" | "unavailable" | "failed";

export interface Command {
  id: string;
  op: string;
  epoch?: string;
  seq?: number;
  args?: unknown;
  pieces?: boolean;
}

export interface CommitArgs {
  session: string;
  message?: string;
  state?: string;
  confirm?: string;
}

export interface Confined {
  refused?: string[];
}

export interface Confinement {
  refused?: string[];
  worktree: string;
  reads: string[];
  hosts: Host[];
  processes: number;
  memory: number;
  disk: number;
}

export interface Confining {
  unavailable?: Problem;
  required?: boolean;
}

export interface ConfirmArgs {
  code: string;
  allow: boolean;
}

export interface Conflict {
  files: string[];
  prompt: string;
}

export interface Consent {
  question: string;
  lines: string[];
  token: string;
}

export interface ContextPiece {
  id: string;
  label: string;
}

export interface ContextUse {
  used: number;
  window?: number;
}

export interface ContinueArgs {
  session?: string;
}

export interface Conversation {
  id: string;
  agent: string;
  title: string;
  dir: string;
  updated: string;
  live?: boolean;
  take_over?: Consent;
}

export interface ConversationArgs {
  dir?: string;
  agent?: string;
}

export interface ConversationList {
  conversations: Conversation[];
  warnings?: string[];
}

export interface CreateRepositoryArgs {
  root: string;
  name: string;
}

export interface Created {
  id: string;
  warning?: string;
  editor?: string[];
  rivals?: string[];
}

export interface DecideArgs {
  approval: string;
  verdict: Verdict;
  input?: unknown;
  reason?: string;
  answers?: string[][];
}

export interface Decision {
  at: string;
  session: string;
  approval?: string;
  action: string;
  by?: Actor;
  tool?: string;
  subject: string;
  note?: string;
}

export interface Desk {
  attached?: boolean;
  typing?: boolean;
  screen_only?: boolean;
  obstacle?: string;
}

export interface Detail {
  kind: DetailKind;
  body: Body;
  notes?: string[];
}

export type DetailKind = "command" | "diff" | "json" | "markdown";

export interface Device {
  id: string;
  name: string;
  first_seen: string;
  last_seen: string;
  online: boolean;
  origin?: string;
  address?: string;
}

export interface DeviceArgs {
  device: string;
}

export interface Diagnostic {
  path: string;
  line: number;
  column: number;
  level: Level;
  source?: string;
  code?: string;
  message: string;
  old?: boolean;
}

export interface DiagnosticCount {
  errors: number;
  warnings: number;
  unknown?: boolean;
}

export interface DiagnosticReport {
  diagnostics: Diagnostic[];
  more?: number;
  checked: string[];
  unknown?: string[];
  folder?: string;
  prompt?: string;
}

export interface DirArgs {
  dir?: string;
}

export interface DiskUse {
  sessions: SessionDisk[];
}

export interface DownloadArgs {
  session: string;
  id: string;
  offset?: number;
}

export interface DraftArgs {
  session: string;
  pull_request?: boolean;
  squash?: boolean;
}

export interface Drafted {
  title: string;
  body?: string;
}

export interface DropCloneArgs {
  id: string;
}

export interface DropContextArgs {
  session: string;
  piece?: string;
}

export interface EditPromptArgs {
  session: string;
  prompt: string;
  text: string;
}

export interface EditorArgs {
  dir?: string;
}

export interface EditorStatus {
  workspace: string;
  use?: EditorUse;
  window?: EditorWindow;
  problem?: Problem;
  choices?: EditorWindow[];
  context?: ContextPiece[];
}

export interface EditorTerminal {
  editor?: string;
  ports?: number[];
  ancestors?: number[];
  port?: number;
  token?: string;
  command?: string[];
}

export type EditorUse = "enabled" | "disabled" | "flag" | "terminal";

export interface EditorWindow {
  name: string;
  extension: string;
  transport: string;
  port?: number;
  folders?: string[];
  untrusted?: boolean;
  files?: string[];
  active?: string;
  counts?: Record<string, number>;
}

export interface Excerpt {
  before: string;
  match: string;
  after: string;
}

export interface Exec {
  lines: number;
  dropped?: number;
  exit?: ExecExit;
}

export interface ExecArgs {
  session: string;
  item: string;
}

export interface ExecExit {
  code?: number;
  text: string;
}

export interface ExecPromptText {
  text: string;
}

export interface ExportPage {
  id: string;
  title: string;
  agent: string;
  workspace: string;
  branch?: string;
  created: string;
  history: HistoryPage;
}

export interface Failure {
  message: string;
  stderr?: string[];
  error?: ProtocolError;
}

export type Feedback = "checks" | "comments" | "outside";

export interface FeedbackArgs {
  session: string;
  what: Feedback;
  confirm?: string;
}

export interface FileArgs {
  session: string;
  path: string;
  checkpoint?: number;
}

export interface FileMatch {
  path: string;
  folder?: boolean;
  line?: number;
  before?: string;
  text?: string;
  after?: string;
}

export interface FileMatches {
  matches: FileMatch[];
  gaps?: string[];
}

export interface FileSearchArgs {
  session: string;
  query: string;
  contents?: boolean;
}

export type FileStatus = "added" | "modified" | "deleted" | "renamed";

export interface FileText {
  text: string;
  binary?: boolean;
  too_large?: boolean;
}

export interface FindArgs {
  session: string;
  query: string;
}

export interface FolderArgs {
  session: string;
  path?: string;
}

export interface FolderEntry {
  path: string;
  folder?: boolean;
  size?: number;
  closed?: string;
}

export interface FollowArgs {
  session?: string;
  after?: number;
}

export interface ForkArgs {
  session: string;
  agent?: string;
  model?: string;
  permission_mode?: string;
  title?: string;
  prompt?: string;
}

export interface ForwardArgs {
  session: string;
  port: number;
  forward: string;
}

export interface GetSetupArgs {
  dir: string;
  suggest?: boolean;
}

export interface HandOffArgs {
  session: string;
  pid: number;
}

export interface Handoff {
  command: string[];
  dir: string;
  env?: string[];
}

export interface Hello {
  protocol: number;
  version: string;
  epoch: string;
  seq: number;
  capabilities: string[];
  device?: string;
  pieces?: boolean;
}

export interface HistoryArgs {
  session: string;
  before?: number;
  after?: number;
  bytes?: number;
}

export interface HistoryPage {
  items: Item[];
  more: boolean;
  seq: number;
}

export interface Hit {
  session: string;
  title: string;
  agent: string;
  item: string;
  pos?: number;
  kind: ItemKind;
  at?: string;
  queued?: boolean;
  excerpt: Excerpt;
}

export interface HoldPromptArgs {
  session: string;
  prompt: string;
  cancel?: boolean;
}

export interface Host {
  name: string;
  why: HostReason;
}

export interface HostArgs {
  session: string;
  host: string;
  always?: boolean;
}

export type HostReason = "model" | "registry" | "config" | "workspace" | "session";

export interface Issue {
  number: number;
  title: string;
  author: string;
  pull_request?: boolean;
}

export interface Issues {
  issues: Issue[];
  more?: boolean;
}

export interface Item {
  seq: number;
  pos: number;
  id: string;
  session: string;
  kind: ItemKind;
  at: string;
  text: string;
  text_ref?: Ref;
  group?: string;
  streaming?: boolean;
  parent?: string;
  call?: string;
  attachments?: Attachment[];
  editor?: SentContext;
  tasks?: Task[];
  error?: ProtocolError;
  when?: When;
  by?: Actor;
  delivery_unknown?: boolean;
  level?: Level;
  tool?: Tool;
  approval?: Approval;
  turn?: Turn;
  exec?: Exec;
}

export type ItemKind = "user" | "text" | "thinking" | "tool" | "approval" | "notice" | "turn_end" | "tasks";

export interface JoinDeskArgs {
  session: string;
  pid: number;
}

export interface KeepArgs {
  session: string;
  confirm?: string;
}

export interface Lag {
  upstream?: string;
  commits?: number;
  warning?: string;
}

export interface Language {
  name: string;
  extensions: string[];
  command?: string[];
  missing?: string;
  remedy?: string;
  custom?: boolean;
}

export interface LanguageServer {
  language: string;
  dir: string;
  sessions?: string[];
  state: ServerState;
  pid?: number;
  restarts: number;
  cause?: string;
}

export interface LanguageServers {
  enabled: boolean;
  languages: Language[];
  servers: LanguageServer[];
}

export interface LastTurn {
  at: string;
  outcome: Outcome;
  text?: string;
  retry?: boolean;
  error?: ProtocolError;
}

export type Level = "info" | "warning" | "error";

export interface Limit {
  resets?: string;
  awaited?: boolean;
}

export interface Lines {
  lines: string[];
}

export interface LinesArgs {
  session: string;
  path: string;
  line?: number;
}

export interface LinkBrowserArgs {
  origin: string;
}

export interface ListArgs {
  recent?: boolean;
  brief?: boolean;
  paged?: boolean;
  after?: number;
}

export interface Listener {
  port: number;
  program: string;
}

export interface Listing {
  parent?: string;
  entries: FolderEntry[];
  cut?: boolean;
}

export interface Machine {
  id: string;
  name: string;
  version: string;
  now: string;
  bridge: Bridge;
  workspaces: Workspace[];
  agents: Agent[];
  devices: Device[];
  roots?: string[];
  pairings: string[];
  problems: Problem[];
  rules_revision?: number;
  setups_revision?: number;
  schedules_revision?: number;
  alerts?: Alert[];
  no_terminal?: string;
  confining?: Confining;
}

export interface MachineName {
  name: string;
}

export interface Mending {
  dir?: string;
  tries: number;
}

export interface MergeArgs {
  session: string;
  squash?: boolean;
  message?: string;
  into?: string;
  push?: boolean;
  no_check?: boolean;
  state?: string;
  confirm?: string;
}

export interface MergePullArgs {
  session: string;
  head?: string;
  method?: string;
  confirm?: string;
}

export interface Message {
  type: MessageType;
  hello?: Hello;
  receipt?: Receipt;
  machine?: Machine;
  session?: Session;
  removed?: string;
  synced?: Synced;
  item?: Item;
  piece?: MessagePiece;
}

export interface MessagePiece {
  id: number;
  last?: boolean;
}

export type MessageType = "hello" | "receipt" | "machine" | "session" | "removed" | "synced" | "item" | "live" | "piece";

export type Mode = "worktree" | "same-dir" | "single-session";

export interface Move {
  code: string;
  name: string;
  to: string;
}

export interface NewSessionArgs {
  dir?: string;
  prompt?: string;
  agent?: string;
  rivals?: string[];
  title?: string;
  base?: string;
  branch?: string;
  model?: string;
  permission_mode?: string;
  confined?: boolean;
  sandboxed?: boolean;
  open_pr?: boolean;
  attachments?: string[];
  editor?: boolean;
  issue?: string;
  trust?: string;
  import?: string;
  take_over?: string;
}

export interface Notification {
  event: NotifyEvent;
  kind?: NotifyKind;
  tag: string;
  at: string;
  machine: string;
  session?: string;
  approval?: string;
  title: string;
  body: string;
  url?: string;
}

export type NotifyEvent = "opened" | "settled" | "test";

export type NotifyKind = "approval" | "question" | "finished" | "failure" | "alert";

export interface Offer {
  models?: Choice[];
  modes?: Choice[];
  commands?: Choice[];
}

export interface OlderSessions {
  older?: string;
}

export interface Omission {
  path: string;
  reason: string;
}

export interface OpenDeskArgs {
  session?: string;
  agent?: string;
  dir?: string;
  worktree?: boolean;
  command?: string[];
  args?: string[];
  env: string[];
  cols: number;
  rows: number;
}

export interface OpenInEditorArgs {
  session: string;
  path: string;
}

export interface OpenRepositoryArgs {
  dir: string;
  confirm?: string;
}

export interface OpenShellArgs {
  session: string;
  login?: boolean;
  cols: number;
  rows: number;
}

export interface Opened {
  dir: string;
  workspace: string;
  ask?: Trust;
}

export interface Option {
  label: string;
  description?: string;
  preview?: string;
}

export type Outcome = "done" | "interrupted" | "failed" | "cut" | "parked";

export interface Page {
  id: string;
  jpeg: string;
  port: number;
  path: string;
  notes?: string[];
}

export interface PageArgs {
  session: string;
  port: number;
  path?: string;
  tap?: Tap;
  width: number;
  height: number;
}

export interface Pairing {
  id: string;
  url: string;
  expires: string;
}

export interface Passage {
  first: number;
  lines: string[];
  shortened?: number[];
  more?: boolean;
  size: number;
  binary?: boolean;
}

export interface PatchArgs {
  session: string;
  from: string;
  to: string;
  path?: string;
  old_path?: string;
}

export interface PictureArgs {
  session: string;
  path: string;
  state?: string;
  up_to?: number;
}

export interface PictureData {
  size: number;
  data?: string;
}

export interface Piece {
  data: string;
  next?: number;
}

export interface PortArgs {
  session: string;
  port: number;
}

export interface PortList {
  listening: Listener[];
}

export interface PreviewArgs {
  session: string;
  port: number;
  path?: string;
  origin?: string;
}

export interface PreviewLink {
  url?: string;
  why_not?: string;
}

export interface Problem {
  code: string;
  level: Level;
  message: string;
  remedy?: string;
}

export interface Prompt {
  id: string;
  body: Body;
  by: Actor;
  paused: boolean;
  held_for?: string;
  attachments?: Attachment[];
  editor?: SentContext;
}

export interface PromptArgs {
  session: string;
  prompt: string;
}

export interface ProtocolError {
  code: Code;
  message: string;
  remedy?: string;
  advice?: Advice;
  gate?: string;
}

export interface PullCheck {
  id: number;
  name: string;
  url?: string;
}

export interface PullChecks {
  passed?: number;
  failed?: number;
  running?: number;
  unfinished?: number;
  failures?: PullCheck[];
  sent?: boolean;
}

export interface PullNews {
  at: string;
  text: string;
  bad?: boolean;
  quiet?: boolean;
}

export interface PullRequest {
  url: string;
  number: number;
  state: PullState;
  title?: string;
  draft?: boolean;
  summary: string;
  head?: string;
  checks: PullChecks;
  review?: PullReview;
  comments?: number;
  outside?: number;
  branch?: string;
  behind?: boolean;
  mending?: boolean;
  tries?: number;
  awaited?: boolean;
  news?: PullNews;
  trouble?: string;
}

export interface PullRequestArgs {
  session: string;
  title?: string;
  body?: string;
  draft?: boolean;
  confirm?: string;
}

export type PullReview = "approved" | "changes_requested";

export type PullState = "open" | "merged" | "closed";

export interface PurgeArgs {
  session: string;
  confirm?: string;
}

export interface PushChoices {
  kinds: NotifyKind[];
  text: boolean;
}

export interface PushState {
  public_key: string;
  choices?: PushChoices;
}

export interface PushSubscription {
  endpoint: string;
  p256dh: string;
  auth: string;
  choices: PushChoices;
}

export interface Question {
  header?: string;
  text: string;
  options?: Option[];
  multiple?: boolean;
  takes?: AnswerKind;
  min?: number;
  max?: number;
  url?: string;
}

export interface ReachArgs {
  close?: string[];
  open?: Way[];
  ask_first?: boolean;
  confirm?: string;
}

export interface ReachChange {
  opened?: Way[];
  closed?: Way[];
  addresses: Address[];
  problems?: Problem[];
  ask?: Consent;
}

export interface Receipt {
  id: string;
  seq: number;
  error?: ProtocolError;
  result?: unknown;
}

export interface Recipe {
  command?: string;
  copy?: string[];
}

export interface Ref {
  id: string;
  size: number;
}

export interface RemoveArgs {
  session: string;
  confirm?: string;
}

export interface RenameArgs {
  session: string;
  title: string;
}

export interface RenameDeviceArgs {
  device: string;
  name: string;
}

export interface Report {
  findings: Problem[];
}

export interface Repositories {
  repositories: Repository[];
  warnings?: string[];
}

export interface Repository {
  root: string;
  name: string;
  used: string;
}

export interface Resolution {
  name: string;
  path?: string;
  folder?: boolean;
}

export interface Resolutions {
  found: Resolution[];
}

export interface ResolveArgs {
  session: string;
  names: string[];
}

export interface RevertArgs {
  session: string;
  paths: string[];
  confirm?: string;
}

export interface Review {
  from: string;
  to: string;
  state?: string;
  files: ChangedFile[];
  more?: number;
  omitted?: Omission[];
  base_branch?: string;
  uncommitted: number;
  withdrawn?: string[];
  unresolved?: string[];
  merging?: boolean;
  head?: string;
  ahead: number;
  behind: number;
  upstream?: string;
  unpushed?: boolean;
  pull_requests?: boolean;
}

export interface ReviewArgs {
  session: string;
  checkpoint?: number;
  paths?: string[];
}

export interface RewindArgs {
  session: string;
  checkpoint: number;
  all?: boolean;
  confirm?: string;
}

export interface RootArgs {
  dir: string;
}

export interface Rule {
  text: string;
  scope: string;
  temporary?: boolean;
}

export interface RuleArgs {
  rule: string;
}

export interface RuleList {
  rules: SavedRule[];
}

export type RunOutcome = "working" | "unchanged" | "changed" | "failed" | "stopped" | "skipped" | "refused";

export interface Runnable {
  kind: string;
  name: string;
  text?: string;
  omitted?: string;
}

export interface SavedRule {
  text: string;
  scope: string;
  temporary?: boolean;
  id: string;
  agent: string;
  session: string;
  workspace: string;
  by: Actor;
  at: string;
  withdrawable: boolean;
}

export interface Schedule {
  id: string;
  title: string;
  cron?: string;
  at?: string;
  new: NewSessionArgs;
  by: Actor;
  paused?: boolean;
  next?: string;
  runs: ScheduledRun[];
}

export interface ScheduleArgs {
  schedule: string;
}

export interface ScheduleList {
  schedules: Schedule[];
  zone: string;
  offset: number;
}

export interface ScheduledRun {
  at: string;
  outcome: RunOutcome;
  session?: string;
  text?: string;
}

export interface ScreenshotArgs {
  session: string;
  tab?: number;
}

export interface SearchArgs {
  text: string;
  before?: number;
}

export interface SearchPage {
  hits: Hit[];
  next?: number;
  indexing?: boolean;
  stalled?: Problem;
}

export interface Seat {
  dir: string;
}

export interface SelfReviewArgs {
  allow: boolean;
}

export interface SendArgs {
  session: string;
  text: string;
  editor?: boolean;
  attachments?: string[];
}

export interface SentContext {
  labels: string[];
  ref: Ref;
}

export type ServerState = "stopped" | "starting" | "running" | "stopping" | "failed";

export interface Session {
  id: string;
  slug: string;
  title: string;
  state: State;
  agent: string;
  model?: string;
  workspace: string;
  mode: Mode;
  dir: string;
  branch: string;
  pid: number;
  activity: string;
  delegating?: boolean;
  activities: Activity[];
  approvals: Approval[];
  queue: Prompt[];
  created: string;
  since: string;
  usage?: Usage;
  side?: SideUsage;
  context?: ContextUse;
  limit?: Limit;
  capabilities?: Capability[];
  permission_mode?: string;
  unguarded?: boolean;
  confined?: Confined;
  sandboxed?: boolean;
  failure?: Failure;
  setup?: SetupState;
  last_turn?: LastTurn;
  changes?: ChangeCount;
  check?: Check;
  pull_request?: PullRequest;
  open_pr?: boolean;
  unpublished?: PullNews;
  drafting?: boolean;
  diagnostics?: DiagnosticCount;
  listening?: Listener[];
  editor?: SessionEditor;
  edits?: number;
  execs?: number;
  shells?: Shell[];
  desk?: Desk;
  family?: string;
  schedule?: string;
  quiet?: boolean;
}

export interface SessionArgs {
  session: string;
}

export interface SessionDisk {
  id: string;
  slug: string;
  title: string;
  bytes: number;
  merged: boolean;
  cleanable: boolean;
}

export interface SessionEditor {
  name: string;
  can_open?: boolean;
  context?: ContextPiece[];
}

export interface SessionList {
  sessions: Session[];
  next?: number;
}

export interface SetArgs {
  session: string;
  model?: string;
  permission_mode?: string;
}

export interface SetCheckArgs {
  session: string;
  command: string;
}

export interface SetSetupArgs {
  dir: string;
  answer?: Recipe;
}

export interface SetupArgs {
  session: string;
  skip?: boolean;
}

export type SetupSource = "unanswered" | "answer" | "file" | "in_place";

export type SetupState = "running" | "failed";

export interface SetupSuggestion {
  recipe: Recipe;
  locks: string[];
  notes?: string[];
}

export interface Shell {
  id: string;
  login?: boolean;
  by: Actor;
  since: string;
}

export interface ShellArgs {
  session: string;
  shell: string;
}

export interface SideUsage {
  calls: number;
  usage?: Usage;
}

export interface StartExecArgs {
  session: string;
  command: string;
}

export type State = "starting" | "idle" | "working" | "waiting" | "stopped" | "failed";

export interface Status {
  id: string;
  name: string;
  version: string;
  now: string;
  bridge: Bridge;
  workspaces: Workspace[];
  agents: Agent[];
  devices: Device[];
  roots?: string[];
  pairings: string[];
  problems: Problem[];
  rules_revision?: number;
  setups_revision?: number;
  schedules_revision?: number;
  alerts?: Alert[];
  no_terminal?: string;
  confining?: Confining;
  pid: number;
  started: string;
  service: boolean;
  settings: Record<string, string>;
  counters: Record<string, number>;
  heap_bytes: number;
  goroutines: number;
}

export type Step = "at_machine" | "look_again" | "doctor" | "restore" | "purge" | "open_session" | "only_session" | "stop" | "stop_another" | "interrupt" | "send_prompt" | "send_queued" | "cancel_queued" | "answer" | "choose_setting" | "new_session" | "choose_base" | "retry_setup" | "set_check" | "commit" | "squash" | "choose_target" | "push" | "rewind" | "take_over" | "trust" | "login" | "allow_host";

export interface StreamExecArgs {
  session: string;
  argv: string[];
}

export interface Synced {
  mark: string;
  partial?: boolean;
  older?: string;
}

export interface Tab {
  id: number;
  text: string;
}

export interface TabList {
  tabs: Tab[];
}

export interface TakeOverArgs {
  session: string;
  token: string;
}

export interface Tap {
  picture: string;
  x: number;
  y: number;
}

export interface Task {
  text: string;
  status: TaskStatus;
}

export type TaskStatus = "pending" | "in_progress" | "completed";

export interface Tool {
  name: string;
  status: ToolStatus;
  detail: Detail;
  output?: Body;
  ending?: string;
}

export type ToolStatus = "running" | "done" | "failed" | "denied" | "unknown" | "interrupted";

export interface TrashEntry {
  id: string;
  slug: string;
  title: string;
  workspace: string;
  branch: string;
  removed: string;
  bytes: number;
  holds: string[];
  teardown?: string;
  expires?: string;
}

export interface TrashList {
  entries: TrashEntry[];
}

export interface Trust {
  runs: Runnable[];
  more?: number;
  token: string;
}

export interface Turn {
  outcome: Outcome;
  usage?: Usage;
  context?: ContextUse;
}

export interface UploadArgs {
  id?: string;
  name: string;
  size: number;
  offset?: number;
  data: string;
}

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cost_usd?: number;
  partial?: boolean;
}

export interface UseEditorArgs {
  dir: string;
  use: EditorUse;
  port?: number;
  terminal: EditorTerminal;
  wait?: boolean;
}

export type Verdict = "allow" | "allow_edited" | "deny" | "allow_always" | "allow_with_edits" | "reply";

export interface WatchArgs {
  session?: string;
  recent?: boolean;
  since?: string;
}

export interface Way {
  kind: string;
  url?: string;
}

export interface When {
  at: string;
  text: string;
}

export interface Workspace {
  dir: string;
  name: string;
  mode: Mode;
  branch: string;
  agent: string;
  editor?: WorkspaceEditor;
}

export interface WorkspaceArgs {
  dir: string;
  mode?: Mode;
  agent?: string;
  check?: CheckAnswer;
}

export interface WorkspaceEditor {
  name?: string;
}

export interface WorkspaceSetup {
  dir: string;
  source: SetupSource;
  answer?: Recipe;
  suggestion?: SetupSuggestion;
}
