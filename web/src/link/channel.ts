// The device's end of one encrypted channel, as a state machine with no I/O or
// timers. The Go package internal/remote/channel defines the format.

import { ed25519 } from "@noble/curves/ed25519.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, randomBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { type Cipher, Initiator } from "./noise";
import { refusal } from "./refusal";
import type { Reader } from "./types";

const version = 1;
const mode = { pair: 1, connect: 2 };
const answer = { accepted: 0, version: 1, noLink: 2 };
const record = { data: 1, credit: 2, ping: 3, pong: 4, close: 5, hello: 6 };
const maxChunk = 16 << 10;
const windowSize = 256 << 10;
const recordCost = 64;
/** Bounds the bytes that wait for the machine's credit; four of the longest command. */
const maxQueued = 32 << 20;
const empty = new Uint8Array(0);

export interface ChannelKeys {
  machineKey: Uint8Array;
  deviceKey: Uint8Array;
  /** Given to pair, with the name under which the machine will list this device. */
  pairing?: { secret: Uint8Array; name: string };
}

export interface ChannelEvents {
  sendFrame(frame: Uint8Array): void;
  /** The machine has proved its key, and what is written now goes right behind this device's hello. */
  onSecure(): void;
  onOpen(machineName: string): void;
  onData: Reader;
}

export class Channel {
  /** The first frame, which the owner sends. It can be replayed, so it carries nothing but the handshake. */
  readonly first: Uint8Array;
  private readonly handshake: Initiator;
  private ciphers: { sealer: Cipher; opener: Cipher } | null = null;
  private open = false;
  private credit = windowSize;
  private owed = 0;
  private readonly queue: Uint8Array[] = [];
  private queued = 0;

  constructor(
    private readonly keys: ChannelKeys,
    private readonly events: ChannelEvents,
  ) {
    const secret = keys.pairing?.secret;
    const header = secret
      ? Uint8Array.of(version, mode.pair, ...derive("rcd pairing id", secret).subarray(0, 8))
      : Uint8Array.of(version, mode.connect);
    this.handshake = new Initiator({
      prologue: concatBytes(utf8ToBytes("rcd channel"), header),
      staticKey: keys.deviceKey,
      ephemeralKey: randomBytes(32),
      responderKey: ed25519.utils.toMontgomery(keys.machineKey),
      presharedKey: secret && derive("rcd pairing key", secret),
    });
    this.first = concatBytes(header, this.handshake.write(empty));
  }

  /** Throws when the channel is over: a LinkError if the machine refused, else any other error. */
  receive(frame: Uint8Array): void {
    if (!this.ciphers) {
      this.receiveAnswer(frame);
      return;
    }
    const plain = this.ciphers.opener.open(frame);
    const [kind, body] = [plain[0], plain.subarray(1)];
    if (kind === record.close) {
      throw body.length > 0 ? refusal(new TextDecoder().decode(body)) : new Error("the machine closed the channel");
    }
    if (this.open === (kind === record.hello)) throw new Error("a record came out of turn");
    switch (kind) {
      case record.hello:
        this.open = true;
        this.events.onOpen(new TextDecoder().decode(body));
        break;
      case record.data:
        this.events.onData(body, () => this.repay(body.length));
        break;
      case record.credit:
        this.credit += new DataView(body.buffer, body.byteOffset, body.length).getUint32(0);
        this.flush();
        break;
      case record.ping:
        this.send(record.pong, empty);
        break;
      case record.pong:
        break;
      default:
        throw new Error("an unknown record");
    }
  }

  /** Returns false, having sent nothing, when too much waits already. */
  write(bytes: Uint8Array): boolean {
    if (this.queued + bytes.length > maxQueued) return false;
    this.queued += bytes.length;
    for (let at = 0; at < bytes.length; at += maxChunk) this.queue.push(bytes.subarray(at, at + maxChunk));
    this.flush();
    return true;
  }

  ping(): void {
    if (this.open) this.send(record.ping, empty);
  }

  private receiveAnswer(frame: Uint8Array): void {
    if (frame.length === 1 && frame[0] === answer.version) throw refusal("version");
    if (frame.length === 1 && frame[0] === answer.noLink && this.keys.pairing) throw refusal("expired");
    if (frame[0] !== answer.accepted) throw new Error("an unknown answer");
    this.ciphers = this.handshake.read(frame.subarray(1));
    this.send(record.hello, utf8ToBytes(this.keys.pairing?.name ?? ""));
    this.events.onSecure();
  }

  private repay(consumed: number): void {
    this.owed += consumed + recordCost;
    if (this.owed >= maxChunk) {
      const freed = new Uint8Array(4);
      new DataView(freed.buffer).setUint32(0, this.owed);
      this.owed = 0;
      this.send(record.credit, freed);
    }
  }

  private flush(): void {
    for (let chunk = this.queue[0]; chunk && chunk.length + recordCost <= this.credit; chunk = this.queue[0]) {
      this.queue.shift();
      this.queued -= chunk.length;
      this.credit -= chunk.length + recordCost;
      this.send(record.data, chunk);
    }
  }

  private send(kind: number, body: Uint8Array): void {
    if (this.ciphers) this.events.sendFrame(this.ciphers.sealer.seal(concatBytes(Uint8Array.of(kind), body)));
  }
}

function derive(label: string, secret: Uint8Array): Uint8Array {
  return sha256(concatBytes(utf8ToBytes(label), secret));
}
