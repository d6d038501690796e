// One connection to a machine, from the dial to its end. It says what is wrong
// within nine seconds of the last sign of life, and never retries.

import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { type Connection, dial, Intercepted, Refusal } from "../transport";
import { Channel, type ChannelKeys } from "./channel";
import { LinkError, type LinkState, type Reader } from "./types";

/**
 * Silence is measured in steps: after one the daemon is pinged, after two the relay too, and after three the link
 * counts as dead.
 */
const stepMs = 3000;

export interface AttemptEvents {
  /** Gives what to write as soon as the channel is secure, which is before the machine has admitted this device. */
  firstBytes?(): Uint8Array;
  onLive(transport: "ws" | "sse", machineName: string): void;
  onData: Reader;
  /** The attempt goes on, and may still become live. */
  onWaiting(state: LinkState): void;
  /** The last event. The state is "connecting" when the cause is not known yet. */
  onEnd(state: LinkState, retryAfterMs: number): void;
}

export function machineID(key: Uint8Array): string {
  return bytesToHex(sha256(key).subarray(0, 16));
}

/** navigator.onLine is only a hint, so it explains a failure and never prevents a dial. */
function noRelay(): LinkState {
  return { kind: navigator.onLine ? "relay-unreachable" : "phone-offline" };
}

export class Attempt {
  private readonly life = new AbortController();
  private connection: Connection | null = null;
  private readonly channel: Channel;
  /** The relay has joined this device to the machine. */
  private joined = false;
  private live = false;
  private heard: Date | null = null;
  private signs = 0;
  private timer: ReturnType<typeof setTimeout>;

  constructor(
    relay: string,
    keys: ChannelKeys,
    private readonly events: AttemptEvents,
  ) {
    // The dial goes on after this, since falling back to SSE can take longer.
    this.timer = setTimeout(() => events.onWaiting(noRelay()), 3 * stepMs);
    dial({
      url: relay,
      machine: machineID(keys.machineKey),
      signal: this.life.signal,
      first: () => this.channel.first,
      onOpen: () => this.join(),
      onOffline: (since) => events.onWaiting({ kind: "machine-offline", since: since ?? null }),
      onData: (frame) => this.receive(frame),
      onEnd: (error) => this.fail(error),
    }).then(
      (connection) => {
        this.connection = connection;
        if (this.life.signal.aborted) connection.close();
        else this.watch();
      },
      (error) => this.fail(error),
    );
    // After the dial has begun, so that the keys are worked out while it waits for the network.
    this.channel = this.newChannel(keys);
  }

  get dialling(): boolean {
    return this.connection === null;
  }

  write(bytes: Uint8Array): boolean {
    return this.live && this.channel.write(bytes);
  }

  /** Skips the quiet steps: the daemon and the relay have one step to answer. */
  probe(): void {
    if (!this.connection || this.life.signal.aborted) return;
    clearTimeout(this.timer);
    this.channel.ping();
    void this.judge();
  }

  close(): void {
    this.live = false;
    this.life.abort();
    clearTimeout(this.timer);
    this.connection?.close();
  }

  private join(): void {
    this.joined = true;
    this.watch();
  }

  private newChannel(keys: ChannelKeys): Channel {
    return new Channel(keys, {
      sendFrame: (frame) => this.connection?.send(frame),
      onSecure: () => {
        if (this.events.firstBytes) this.channel.write(this.events.firstBytes());
      },
      onOpen: (name) => {
        this.live = true;
        if (this.connection) this.events.onLive(this.connection.kind, name);
      },
      onData: (chunk, consumed) => {
        if (this.live) this.events.onData(chunk, consumed);
      },
    });
  }

  private receive(frame: Uint8Array): void {
    try {
      this.watch();
      this.channel.receive(frame);
      this.heard = new Date();
    } catch (error) {
      this.fail(error);
    }
  }

  /** Starts the quiet steps again. A hidden page saves its battery, and is probed on its return. */
  private watch(): void {
    this.signs++;
    const later = (next: () => void) => {
      clearTimeout(this.timer);
      if (!this.life.signal.aborted) this.timer = setTimeout(next, stepMs);
    };
    later(() => {
      if (this.live && document.hidden) return;
      later(() => void this.judge());
      this.channel.ping();
    });
  }

  private async judge(): Promise<void> {
    const signs = this.signs;
    const step = new Promise((done) => setTimeout(done, stepMs));
    const [relayAnswers] = await Promise.all([this.connection?.probe(stepMs), step]);
    if (signs !== this.signs) return;
    if (!relayAnswers) this.end(noRelay());
    else if (this.joined) this.end({ kind: "machine-offline", since: this.heard });
    else this.watch(); // still waiting at the relay for the machine
  }

  private fail(error: unknown): void {
    if (error instanceof LinkError) {
      this.end({ kind: "refused", error });
    } else if (error instanceof Refusal && error.final) {
      this.end({ kind: "refused", error: new LinkError("refused", `The relay says: ${error.message}.`, error.remedy) });
    } else if (error instanceof Intercepted) {
      this.end({ kind: "sign-in" });
    } else {
      const retryAfterMs = error instanceof Refusal ? error.retryAfterMs : 0;
      this.end(this.connection && retryAfterMs === 0 ? { kind: "connecting" } : noRelay(), retryAfterMs);
    }
  }

  private end(state: LinkState, retryAfterMs = 0): void {
    if (this.life.signal.aborted) return;
    this.close();
    this.events.onEnd(state, retryAfterMs);
  }
}
