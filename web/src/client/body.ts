import type { Body } from "../protocol.gen";
import type { Client } from "./client";

/** The start of a body that went by reference. Next is undefined once it is whole. */
export interface Fetched {
  readonly text: string;
  readonly next?: number;
}

/** Fetches pages until about the given number of bytes have been added, or the body ends. */
export async function fetchMore(client: Client, ref: string, bytes: number, from?: Fetched): Promise<Fetched> {
  let { text, next }: Fetched = from ?? { text: "", next: 0 };
  const until = (next ?? 0) + bytes;
  while (next !== undefined && next < until) {
    const page = await client.call("body", { ref, offset: next });
    text += page.text;
    next = page.next || undefined;
  }
  return { text, next };
}

export async function wholeText(client: Client, { text, ref }: Body): Promise<string> {
  return ref ? (await fetchMore(client, ref.id, Number.POSITIVE_INFINITY)).text : text;
}
