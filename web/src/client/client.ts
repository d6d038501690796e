import { signal } from "@preact/signals";
import type { Link, LinkEvents, LinkState } from "../link/types";
import { type Command, type Hello, type Message, type Ops, protocolVersion, type Receipt } from "../protocol.gen";
import { Pieces } from "./pieces";
import { about, Disconnected, Refusal } from "./trouble";

export type Op = keyof Ops;
export type Args<O extends Op> = Ops[O]["args"];
export type Result<O extends Op> = Ops[O]["result"];

/**
 * A command is sent again if the link comes back within this time. Any later, its effect could surprise the person who
 * tapped.
 */
const repeatWithinMs = 20_000;

export function newCommandID(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Speaks the protocol over a link: matches receipts to commands and hands out every other message. */
export class Client {
  readonly link = signal<LinkState>({ kind: "connecting" });
  /** The latest connection's hello, which outlasts it. */
  readonly hello = signal<Hello | null>(null);
  /** Whether a command would reach the daemon now. */
  readonly ready = signal(false);

  /** When the daemon last said anything, in milliseconds. */
  lastHeard = 0;

  private readonly connection: Link;
  private readonly listeners = new Set<(message: Message) => void>();
  private readonly awaited = new Map<string, (receipt: Receipt | null) => void>();
  private seq = 0;
  private pieces = new Pieces();

  /**
   * opening gives the command with which each connection begins. It goes before the daemon's hello has come, so it
   * must only read, and use no field that an older daemon lacks. Its receipt goes to the listeners.
   */
  constructor(connect: (events: LinkEvents) => Link, opening: () => Command) {
    this.connection = connect({
      firstLine: () => JSON.stringify(opening()),
      onState: (state) => this.changed(state),
      onLine: (line) => this.receive(line),
    });
  }

  /** Returns the function that stops listening. */
  listen(listener: (message: Message) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  can(op: Op): boolean {
    return this.hello.value?.capabilities.includes(op) ?? false;
  }

  /** Stamps a command with how far this client has read, which lets the daemon refuse too late a repeat. */
  command(op: Op, args: unknown, id = newCommandID()): Command {
    return { id, op, args, epoch: this.hello.peek()?.epoch, seq: this.seq };
  }

  /** Sends on the present connection only. It rejects with the daemon's Refusal, or with Disconnected. */
  async send(command: Command): Promise<unknown> {
    const receipt = await new Promise<Receipt | null>((resolve) => {
      this.awaited.set(command.id, resolve);
      // An older daemon refuses a field that it does not know, and its hello leaves this one out.
      const line = JSON.stringify({ ...command, pieces: this.hello.peek()?.pieces });
      const sent = this.ready.peek() ? this.connection.send(line) : false;
      if (!sent) resolve(null);
    });
    if (!receipt) {
      this.awaited.delete(command.id);
      throw new Disconnected();
    }
    if (receipt.error) throw new Refusal(about((command.args as { session?: string }).session, receipt.error));
    return receipt.result;
  }

  /** For commands that belong to one connection, such as follow. */
  once<O extends Op>(op: O, args: Args<O>): Promise<Result<O>> {
    return this.send(this.command(op, args)) as Promise<Result<O>>;
  }

  /** Runs a command, repeating it under the same id if the connection drops briefly. */
  async call<O extends Op>(op: O, args: Args<O>): Promise<Result<O>> {
    if (!this.ready.peek()) {
      throw new Refusal({ message: "Not connected to the machine.", remedy: "Try again once it is back." });
    }
    const command = this.command(op, args);
    for (;;) {
      try {
        return (await this.send(command)) as Result<O>;
      } catch (error) {
        if (!(error instanceof Disconnected && (await this.reconnected()))) throw error;
      }
    }
  }

  retry(): void {
    this.connection.retry();
  }

  close(): void {
    this.connection.close();
    this.changed({ kind: "connecting" });
  }

  private reconnected(): Promise<boolean> {
    // The wall clock, because a locked phone suspends timers.
    const deadline = Date.now() + repeatWithinMs;
    return new Promise((resolve) => {
      const finish = (inTime: boolean) => {
        clearTimeout(timer);
        stop();
        resolve(inTime);
      };
      const timer = setTimeout(finish, repeatWithinMs, false);
      const stop = this.listen(({ type }) => {
        if (type === "hello") finish(Date.now() < deadline);
      });
    });
  }

  private changed(state: LinkState): void {
    this.ready.value = false;
    this.pieces = new Pieces();
    this.link.value = state;
    for (const resolve of this.awaited.values()) resolve(null);
    this.awaited.clear();
  }

  private receive(line: string): void {
    this.lastHeard = Date.now();
    const message = this.pieces.read(line);
    if (!message) return;
    const { hello, receipt, item } = message;
    if (hello) {
      this.seq = hello.seq;
      this.hello.value = hello;
      this.ready.value = hello.protocol === protocolVersion;
    }
    if (!this.ready.peek()) return;
    this.seq = Math.max(this.seq, receipt?.seq ?? 0, item?.seq ?? 0);
    if (receipt) {
      this.awaited.get(receipt.id)?.(receipt);
      this.awaited.delete(receipt.id);
    }
    for (const listener of [...this.listeners]) listener(message);
  }
}
