// One connection to a relay, from the challenge to its end. When to dial again is the caller's business.

import { type Carrier, counts } from "./carrier";
import { Events } from "./events";
import { openWebSocket } from "./websocket";
import { encode, headerLength, maxFrame, parseObject, protocol, Refusal, type } from "./wire";

/** Stays under the 60 s idle cutoff common in proxies. */
const pingEveryMs = 25_000;
const pongWithinMs = 10_000;
/** A channel's flow control holds its sender back at a quarter of this, so reaching it is a fault. */
const maxQueuedBytes = 1 << 20;

export type Kind = "ws" | "sse";

export interface DialOptions {
  /** The relay's origin. */
  url: string;
  machine: string;
  /** Ends the dial, or the connection. No event follows. */
  signal: AbortSignal;
  /** The first data for the machine, which goes as early as the relay allows. It is asked for after dial returns. */
  first(): Uint8Array;
  /** The machine is there, and more data may be sent. */
  onOpen(): void;
  /** The machine is away; onOpen follows if it comes. */
  onOffline(since: Date | undefined): void;
  onData(payload: Uint8Array): void;
  /** The last event. */
  onEnd(error: unknown): void;
}

/** It delivers frames once and in order until it ends; those in flight at that moment may be lost. */
export class Connection {
  /** Settles with the relay's answer to the hello. Events wait until whoever awaits this has had its turn. */
  readonly admitted: Promise<void>;
  private readonly life = new AbortController();
  private readonly carrier: Carrier;
  private admission: { resolve(): void; reject(error: unknown): void } | null = null;
  private held: (() => void)[] | null = [];
  private closed = false;
  /** Whether the relay took the first data from the hello. An older one ignores it there. */
  private passesFirst = false;
  private readonly probes = new Set<(answered: boolean) => void>();
  private heartbeat: ReturnType<typeof setInterval> | undefined;

  constructor(
    readonly kind: Kind,
    private readonly options: DialOptions,
  ) {
    const { signal } = this.life;
    const line = { url: options.url, signal, onFrame: this.receive.bind(this), onEnd: this.end.bind(this) };
    this.carrier = kind === "ws" ? openWebSocket(line) : new Events(line);
    this.admitted = new Promise((resolve, reject) => {
      this.admission = { resolve, reject };
    });
    options.signal.addEventListener("abort", () => this.close(), { signal });
  }

  send(payload: Uint8Array): void {
    this.sendFrame(type.data, payload);
  }

  /** Resolves with whether the relay is heard in time. Any frame counts, since a pong may wait behind much data. */
  probe(withinMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const finish = (answered: boolean) => {
        clearTimeout(timer);
        this.probes.delete(finish);
        resolve(answered);
      };
      const timer = setTimeout(finish, this.life.signal.aborted ? 0 : withinMs, false);
      this.probes.add(finish);
      this.sendFrame(type.ping);
    });
  }

  /** No event follows. A dial that is still open rejects with cause. */
  close(cause = new Error("the connection was closed")): void {
    this.closed = true;
    this.end(cause);
  }

  private sendFrame(kind: number, payload?: Uint8Array): void {
    if (this.life.signal.aborted) return;
    const frame = encode(kind, payload);
    if (frame.length <= maxFrame && this.carrier.queuedBytes + frame.length <= maxQueuedBytes) {
      this.carrier.send(frame);
    } else {
      counts.overflows++;
      this.end(new Error("too much waits to be sent"));
    }
  }

  private receive(frame: Uint8Array): void {
    if (this.life.signal.aborted) return;
    for (const finish of this.probes) finish(true);
    const payload = frame.subarray(headerLength);
    const body = () => parseObject(new TextDecoder().decode(payload));
    if (frame.length < headerLength || frame.length > maxFrame) {
      this.end(new Error("a malformed frame"));
    } else if (frame[0] === type.bye) {
      this.end(new Refusal(body()));
    } else if (this.admission) {
      this.shakeHands(frame[0], body);
    } else if (frame[0] === type.data) {
      this.emit(() => this.options.onData(payload));
    } else if (frame[0] === type.open) {
      if (!this.passesFirst) this.send(this.options.first());
      this.emit(() => this.options.onOpen());
    } else if (frame[0] === type.offline) {
      const since = Date.parse(String(body().since));
      this.emit(() => this.options.onOffline(Number.isNaN(since) ? undefined : new Date(since)));
    }
  }

  private shakeHands(kind: number | undefined, body: () => Record<string, unknown>): void {
    if (kind === type.challenge) {
      const first = btoa(String.fromCharCode(...this.options.first()));
      const hello = JSON.stringify({ protocol, role: "device", machine: this.options.machine, first });
      this.sendFrame(type.hello, new TextEncoder().encode(hello));
    } else if (kind === type.welcome) {
      this.passesFirst = body().passes_first === true;
      this.admission?.resolve();
      this.admission = null;
      this.heartbeat = setInterval(() => void this.beat(), pingEveryMs);
      setTimeout(() => {
        for (const event of this.held ?? []) if (!this.closed) event();
        this.held = null;
      });
    } else {
      this.end(new Error("a frame came before the relay's welcome"));
    }
  }

  private async beat(): Promise<void> {
    if ((await this.probe(pongWithinMs)) || this.life.signal.aborted) return;
    counts.heartbeatsMissed++;
    this.end(new Error("the relay did not answer a heartbeat"));
  }

  private emit(event: () => void): void {
    if (this.held) this.held.push(event);
    else if (!this.closed) event();
  }

  private end(error: unknown): void {
    if (this.life.signal.aborted) return;
    this.life.abort();
    clearInterval(this.heartbeat);
    for (const finish of this.probes) finish(false);
    if (this.admission) this.admission.reject(error);
    else this.emit(() => this.options.onEnd(error));
  }
}
