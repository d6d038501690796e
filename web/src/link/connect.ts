// Keeps one machine's connection up, and its state honest.

import { Attempt } from "./attempt";
import { load, rememberName } from "./store";
import { type ByteLink, type ByteLinkEvents, LinkError, type LinkState } from "./types";

const firstRetryMs = 250;
/** Someone is looking at a visible page, so it learns of a recovery within ten seconds too. */
const maxRetryMs = { visible: 6000, hidden: 30_000 };
const stableAfterMs = 5000;

/**
 * Opens a channel to a paired machine. No event fires before it returns; the first state is "connecting". It keeps to
 * the key that is stored now, so that what was meant for one key never goes out under the next.
 */
export function connectBytes(id: string, events: ByteLinkEvents): ByteLink {
  const machine = load(id);
  const listeners = new AbortController();
  let attempt: Attempt | null = null;
  let timer = setTimeout(begin, 0);
  let shown: LinkState | null = null;
  let failures = 0;

  function show(state: LinkState): void {
    // A relay that restarted does not know since when, but this page may.
    if (state.kind === "machine-offline" && shown?.kind === "machine-offline" && !state.since) return;
    if (state.kind === shown?.kind && state.kind !== "machine-offline" && state.kind !== "refused") return;
    shown = state;
    events.onState(state);
  }

  function begin(): void {
    clearTimeout(timer);
    attempt?.close();
    attempt = null;
    if (!shown || shown.kind === "refused") show({ kind: "connecting" });
    if (listeners.signal.aborted) return;
    if (!machine) {
      const remedy = "Make a link on the machine with “rcd pair”, and scan it.";
      show({ kind: "refused", error: new LinkError("storage", "This browser has no key for the machine.", remedy) });
      return;
    }
    let liveSince = Number.POSITIVE_INFINITY;
    attempt = new Attempt(machine.relay, machine, {
      firstBytes: events.firstBytes,
      onLive(transport, name) {
        rememberName(id, name);
        liveSince = Date.now();
        show({ kind: "live", transport });
      },
      onData: events.onData,
      onWaiting: show,
      onEnd(state, retryAfterMs) {
        attempt = null;
        if (Date.now() - liveSince > stableAfterMs) failures = 0;
        if (state.kind !== "refused") {
          const delay = Math.min(firstRetryMs * 2 ** failures, maxRetryMs[document.hidden ? "hidden" : "visible"]);
          failures++;
          timer = setTimeout(begin, Math.max(retryAfterMs, delay * (0.8 + 0.4 * Math.random())));
        }
        show(state);
      },
    });
  }

  function retry(): void {
    if (listeners.signal.aborted) return;
    if (attempt && !attempt.dialling) attempt.probe();
    else begin();
  }

  const wake = () => {
    if (!document.hidden && shown?.kind !== "refused") retry();
  };
  document.addEventListener("visibilitychange", wake, { signal: listeners.signal });
  for (const event of ["online", "offline"]) addEventListener(event, wake, { signal: listeners.signal });

  return {
    write: (bytes) => attempt?.write(bytes) ?? false,
    retry,
    close() {
      listeners.abort();
      clearTimeout(timer);
      attempt?.close();
    },
  };
}
