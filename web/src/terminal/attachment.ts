// This device's attachment to one terminal of the machine, across lost links. It has no DOM.

import { signal } from "@preact/signals";
import { agentScreen } from "../base/agentScreen";
import { readStream, streamCommand } from "../client/stream";
import type { Trouble } from "../client/trouble";
import type { ByteLink, ByteLinkEvents, LinkState, Reader } from "../link/types";
import type { ExecExit, ShellArgs } from "../protocol.gen";
import {
  decodeSize,
  encodeFrame,
  encodeSize,
  type Frame,
  FrameReader,
  frameType,
  maxPayload,
  type Size,
} from "./frames";

/** Keys that get no answer in this time may be going into a dead link, and the person should stop typing. */
const answerWithinMs = 3000;
/** Ctrl-C waits behind a paste, so one may not take minutes. */
const maxPaste = 1 << 20;
const enter = 0x0d;

export type Status =
  /** "lost" follows "attached", and "silent" is an attachment whose machine has not answered the last keys. */
  | { readonly kind: "connecting" | "attached" | "silent" | "lost" }
  | { readonly kind: "refused"; readonly trouble: Trouble }
  /** There is no exit if the machine has forgotten the terminal. */
  | { readonly kind: "ended"; readonly exit?: ExecExit };

/** What draws the terminal. It takes its time, and does everything in the order asked. */
export interface Drawer {
  reset(size: Size): void;
  write(bytes: Uint8Array): void;
  /** Calls done when all that came before has been drawn. */
  whenDrawn(done: () => void): void;
}

export class Attachment {
  readonly status = signal<Status>({ kind: "connecting" });
  /** How many keys were not sent for want of a link, until the next Enter that is. A paste counts as one. */
  readonly dropped = signal(0);
  /** Whether the last input was a paste past the limit, of which nothing was sent. */
  readonly tooLong = signal(false);

  private readonly link: ByteLink;
  private read: Reader | undefined;
  private answerDue: ReturnType<typeof setTimeout> | undefined;
  /** The size that the machine knows this connection to want. */
  private announced: Size | undefined;

  constructor(
    connect: (events: ByteLinkEvents) => ByteLink,
    private readonly shell: ShellArgs,
    private readonly drawer: Drawer,
    private wanted: Size,
  ) {
    this.link = connect({
      firstBytes: () => this.command(),
      onState: (state) => this.linkChanged(state),
      onData: (chunk, consumed) => this.read?.(chunk, consumed),
    });
  }

  /** Sends keys now or never: after a gap they would meet another screen than the one they were meant for. */
  type(keys: Uint8Array): void {
    this.tooLong.value = keys.length > maxPaste;
    if (this.tooLong.peek()) return;
    let sent = this.status.peek().kind === "attached";
    for (let at = 0; sent && at < keys.length; at += maxPayload) {
      sent = this.send(frameType.stdin, keys.subarray(at, at + maxPayload));
    }
    if (!sent) {
      this.dropped.value++;
      return;
    }
    if (keys.includes(enter)) this.dropped.value = 0;
    if (!this.answerDue) this.expectAnswer();
  }

  /** Says which size would fit here. The machine decides, and answers with a new screen if it agrees. */
  want(size: Size): void {
    this.wanted = size;
    const known = size.cols === this.announced?.cols && size.rows === this.announced.rows;
    if (known || this.status.peek().kind !== "attached") return;
    this.announced = size;
    this.send(frameType.resize, encodeSize(size));
  }

  retry(): void {
    this.link.retry();
  }

  close(): void {
    this.detach();
    this.link.close();
  }

  private linkChanged(state: LinkState): void {
    this.detach();
    if (state.kind === "live") this.attach();
    else if (state.kind === "refused") this.finish({ kind: "refused", trouble: state.error });
    else if (state.kind !== "connecting" || this.status.peek().kind !== "connecting") this.show({ kind: "lost" });
  }

  private command(): Uint8Array {
    this.announced = this.wanted;
    const op = this.shell.shell === agentScreen ? "desk.attach" : "shell.attach";
    return streamCommand(op, { ...this.shell, ...this.wanted });
  }

  private attach(): void {
    const frames = new FrameReader();
    this.read = readStream({
      onRefusal: (trouble) => this.refused(trouble),
      onData: (chunk, consumed) => {
        this.heard();
        for (const frame of frames.read(chunk)) this.receive(frame);
        this.drawer.whenDrawn(consumed);
      },
    });
  }

  private refused(trouble: Trouble): void {
    // A daemon that is stopping says this. The error ends the connection, and the link dials again.
    if (trouble.code === "unavailable") throw new Error(trouble.message);
    this.finish(trouble.code === "not_found" ? { kind: "ended" } : { kind: "refused", trouble });
  }

  private receive({ type, payload }: Frame): void {
    if (type === frameType.stdout) {
      this.drawer.write(payload);
    } else if (type === frameType.screen) {
      this.drawer.reset(decodeSize(payload));
      this.resume();
    } else if (type === frameType.exit) {
      this.finish({ kind: "ended", exit: JSON.parse(new TextDecoder().decode(payload)) });
    }
  }

  /** A program need not echo its keys, so a ping asks for a sign of life. Any bytes will do as one. */
  private expectAnswer(): void {
    this.send(frameType.ping, new Uint8Array(0));
    this.answerDue = setTimeout(() => {
      this.show({ kind: "silent" });
      this.link.retry();
    }, answerWithinMs);
  }

  private heard(): void {
    clearTimeout(this.answerDue);
    this.answerDue = undefined;
    if (this.status.peek().kind === "silent") this.resume();
  }

  private resume(): void {
    this.show({ kind: "attached" });
    this.want(this.wanted);
  }

  private detach(): void {
    clearTimeout(this.answerDue);
    this.answerDue = undefined;
    this.read = undefined;
  }

  private finish(status: Status): void {
    this.close();
    this.show(status);
  }

  private show(status: Status): void {
    if (status.kind !== this.status.peek().kind) this.status.value = status;
  }

  private send(type: number, payload: Uint8Array): boolean {
    return this.link.write(encodeFrame(type, payload));
  }
}
