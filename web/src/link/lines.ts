// The protocol's lines, on a channel's bytes.

import { connectBytes } from "./connect";
import type { Link, LinkEvents } from "./types";

const maxLine = 16 << 20;

const encodeLine = (line: string) => new TextEncoder().encode(`${line}\n`);

/** Connects to a paired machine, as connectBytes does. */
export function connect(id: string, events: LinkEvents): Link {
  let decoder = new TextDecoder();
  let partial = "";
  let open = true;
  const link = connectBytes(id, {
    firstBytes: () => encodeLine(events.firstLine()),
    onState(state) {
      decoder = new TextDecoder();
      partial = "";
      events.onState(state);
    },
    onData(chunk, consumed) {
      consumed();
      const lines = decoder.decode(chunk, { stream: true }).split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      if (partial.length > maxLine) throw new Error("a line is too long");
      for (const line of lines) if (open) events.onLine(line);
    },
  });
  return {
    send: (line) => link.write(encodeLine(line)),
    retry: link.retry,
    close() {
      open = false;
      link.close();
    },
  };
}
