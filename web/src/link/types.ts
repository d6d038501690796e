/** A machine that this browser is paired with. Its keys stay inside the link. */
export interface PairedMachine {
  readonly id: string;
  /** The machine's name at the last connection. */
  readonly name: string;
  /** The relay's base URL. */
  readonly relay: string;
  /** Tells this browser's key from any earlier one for the same machine. It is no secret. */
  readonly keyTag: string;
  /** When it was paired, in milliseconds; 0 while the machine's answer is awaited. */
  readonly paired: number;
}

/** Why a pairing or a link was refused. Trying again unchanged will not help. */
export type RefusalCode =
  | "malformed" // the pairing link is cut short, or for a newer version
  | "used"
  | "expired"
  | "revoked" // the machine no longer knows this device
  | "unreachable" // only while pairing: no answer from the relay or the machine
  | "sign-in" // only while pairing: a proxy in front of the relay wants a sign-in
  | "confirm" // only while pairing: a person at the machine must compare the code in the message
  | "storage" // the browser would not keep the key
  | "refused"; // any other refusal by the relay or the machine

/** A refusal, worded for the person who will read it. */
export class LinkError extends Error {
  constructor(
    readonly code: RefusalCode,
    message: string,
    readonly remedy: string,
  ) {
    super(message);
  }
}

/** What is known of the path to the daemon. Every state but "refused" retries by itself. */
export type LinkState =
  | { readonly kind: "connecting" }
  | { readonly kind: "live"; readonly transport: "ws" | "sse" }
  | { readonly kind: "phone-offline" }
  | { readonly kind: "relay-unreachable" }
  /** A proxy or a captive portal answers in the relay's place. */
  | { readonly kind: "sign-in" }
  /** since is null when neither the relay nor this page knows. */
  | { readonly kind: "machine-offline"; readonly since: Date | null }
  | { readonly kind: "refused"; readonly error: LinkError };

export interface LinkEvents {
  /**
   * Gives the line that opens each connection. It is sent behind the handshake, a round trip before "live", so it must
   * suit a daemon whose hello has not been seen.
   */
  firstLine(): string;
  /** Each "live" begins a new connection, whose first line is the daemon's hello. */
  onState(state: LinkState): void;
  /** One line from the daemon, without its newline. */
  onLine(line: string): void;
}

/**
 * Takes the next bytes of a channel. The machine sends more only as consumed is called, so a slow reader holds back its
 * own channel and no other. If it throws, the connection ends.
 */
export type Reader = (chunk: Uint8Array, consumed: () => void) => void;

export interface ByteLinkEvents extends Pick<LinkEvents, "onState"> {
  /** As firstLine is for lines. */
  firstBytes?(): Uint8Array;
  onData: Reader;
}

/** A Link that carries bytes in place of lines. What was written on one connection never goes out on the next. */
export interface ByteLink extends Omit<Link, "send"> {
  write(bytes: Uint8Array): boolean;
}

/** A connection to one machine that reconnects until it is closed. */
export interface Link {
  /**
   * Sends one line, given without its newline. It returns false unless the link
   * is live. Only a receipt proves delivery: send again after the next hello.
   */
  send(line: string): boolean;
  /** Probes a live link, or dials now instead of after the backoff. */
  retry(): void;
  close(): void;
}
