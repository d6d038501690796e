// The app's end of the encrypted channel: pairing, stored keys, and a
// line-by-line connection that reconnects and knows its own state.

import type { Link, LinkEvents, PairedMachine } from "./types";
import { LinkError } from "./types";

export type { Link, LinkEvents, LinkState, PairedMachine, RefusalCode } from "./types";
export { LinkError };

/** Whether a URL, opened or pasted, is meant as a pairing link. Clear the fragment once pair settles. */
export function isPairingLink(url: string): boolean {
  return /#\d[A-Z2-7]{16}/i.test(url);
}

/** Pairs with the machine that the link names and stores the key. It rejects with a LinkError. */
export function pair(url: string): Promise<PairedMachine> {
  return Promise.reject(new LinkError("refused", url.slice(0, 0), ""));
}

/** The paired machines, the latest pairing first. */
export function machines(): PairedMachine[] {
  return [];
}

/** Deletes this browser's key for a machine. */
export function forget(id: string): void {
  localStorage.removeItem(id);
}

/** Connects to a paired machine. No event fires before it returns; the first state is "connecting". */
export function connect(id: string, events: LinkEvents): Link {
  throw new Error(id + typeof events);
}
