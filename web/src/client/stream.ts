// Opens a stream: a connection whose first command turns it into bytes.

import type { Reader } from "../link/types";
import type { Message } from "../protocol.gen";
import { type Args, newCommandID, type Op } from "./client";
import type { Trouble } from "./trouble";

/** Only a hello and a receipt come before the stream's bytes. */
const maxLine = 1 << 20;
const newline = 0x0a;

/** The first bytes of a stream's connection. They need not wait for the daemon's hello. */
export function streamCommand<O extends Op>(op: O, args: Args<O>): Uint8Array {
  return new TextEncoder().encode(`${JSON.stringify({ id: newCommandID(), op, args })}\n`);
}

interface StreamEvents {
  onRefusal(trouble: Trouble): void;
  onData: Reader;
}

/** Returns the reader for a new connection. It hands on all that follows the command's receipt. */
export function readStream({ onRefusal, onData }: StreamEvents): Reader {
  const decoder = new TextDecoder();
  let line = "";
  let opened = false;

  function receive({ receipt }: Message): void {
    if (receipt?.error) onRefusal(receipt.error);
    else if (receipt) opened = true;
  }

  return (chunk, consumed) => {
    let rest = chunk;
    while (!opened && rest.length > 0) {
      const end = rest.indexOf(newline) + 1 || rest.length;
      line += decoder.decode(rest.subarray(0, end), { stream: true });
      rest = rest.subarray(end);
      if (line.length > maxLine) throw new Error("a line is too long");
      if (!line.endsWith("\n")) continue;
      receive(JSON.parse(line));
      line = "";
    }
    if (rest.length > 0) onData(rest, consumed);
    else consumed();
  };
}
