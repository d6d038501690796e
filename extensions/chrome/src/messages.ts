/** What passes between the daemon and the extension. internal/browser/link.go has the other side. */

export interface Session {
  id: string;
  title: string;
}

/** The arguments of all the tools, each of which the daemon has checked against its own schema. */
export interface Args {
  tab?: number;
  url?: string;
  ref?: string;
  text?: string;
  key?: string;
  script?: string;
  origin?: string;
  gone?: boolean;
  accept?: boolean;
  offset?: number;
  down?: number;
  right?: number;
  width?: number;
  height?: number;
  timeout_seconds?: number;
}

export interface Call {
  id: string;
  method: string;
  session: string;
  /** The origins that a person has let this session use. */
  origins: string[];
  args: Args;
}

export interface Result {
  text?: string;
  /** A JPEG, in base64. */
  image?: string;
  tab?: number;
  origin?: string;
  tabs?: { id: number; text: string }[];
  cut?: boolean;
}

export interface Reply extends Result {
  id: string;
  error?: string;
  refused?: boolean;
  /** An origin that the call cannot go on without. With tab, the call has had its effect and must not be repeated. */
  needs?: string;
  /** The tab whose request for that origin waits. The next call sends it if that is allowed, and "stay" drops it. */
  held?: number;
  /** How many console messages and requests have been forgotten since the last reply. */
  dropped?: number;
}

export interface LinkState {
  connected: boolean;
  reason?: string;
}

export interface FromHost {
  link?: LinkState;
  sessions?: Session[];
  call?: Call;
  /** A piece of the JSON of a message that is too long for Chrome. */
  part?: string;
  more?: boolean;
}

export interface PopupView {
  link: LinkState;
  stopped: boolean;
  sessions: Session[];
  tabs: { id: number; title: string; session?: string; awaits?: string }[];
  trouble: string;
}

export type PopupOrder = { share: number; session: string } | { release: number } | { stopped: boolean };
