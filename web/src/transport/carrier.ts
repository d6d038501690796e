/** A way to move encoded frames. It stops when the signal of its Line does. */
export interface Carrier {
  send(frame: Uint8Array<ArrayBuffer>): void;
  /** How much has been given to send and has not left. */
  readonly queuedBytes: number;
}

/** A connection, as its carrier sees it. */
export interface Line {
  /** The relay's origin. */
  readonly url: string;
  readonly signal: AbortSignal;
  onFrame(frame: Uint8Array): void;
  onEnd(error: unknown): void;
}

/** Every fallback, retry and drop since the page loaded. */
export const counts = {
  fallbacks: 0,
  heartbeatsMissed: 0,
  overflows: 0,
  streamsResumed: 0,
  batchesRetried: 0,
  batchesDropped: 0,
};
