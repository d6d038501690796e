import type { Carrier, Line } from "./carrier";
import { finalCodes, Refusal } from "./wire";

/** Carries one frame in each binary message. The relay speaks first, so nothing is sent before it opens. */
export function openWebSocket(line: Line): Carrier {
  const socket = new WebSocket(`${line.url.replace(/^http/, "ws")}/relay/ws`);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) =>
    line.onFrame(new Uint8Array(data instanceof ArrayBuffer ? data : new ArrayBuffer(0)));
  socket.onclose = ({ code }) => {
    // These codes are final even if the Bye before them was lost.
    const refused = finalCodes.includes(code);
    line.onEnd(refused ? new Refusal({ code, message: "this app is not admitted" }) : new Error("the socket closed"));
  };
  line.signal.addEventListener("abort", () => socket.close());
  return {
    send: (frame) => socket.send(frame),
    get queuedBytes() {
      return socket.bufferedAmount;
    },
  };
}
