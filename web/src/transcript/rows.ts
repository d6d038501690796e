import type { Item } from "../protocol.gen";

/** One thing on screen: an item, or all the parts of one text or thought. */
export interface Row {
  readonly key: string;
  readonly first: Item;
  readonly parts: Item[];
}

/** Open approvals are left out: they come with the session, so that none hides in unloaded history. */
export function rowsOf(items: readonly Item[]): Row[] {
  const rows = new Map<string, Row>();
  for (const item of items) {
    if (item.approval?.state === "open") continue;
    const key = item.group ? `group ${item.group}` : item.id;
    const row = rows.get(key) ?? { key, first: item, parts: [] };
    row.parts.push(item);
    rows.set(key, row);
  }
  return [...rows.values()];
}
