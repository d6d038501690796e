import type { Item } from "../protocol.gen";

/** One thing on screen: an item, or all the parts of one text or thought. */
export interface Row {
  readonly key: string;
  readonly first: Item;
  readonly parts: Item[];
}

/**
 * The cards of open approvals come with the session, so that none hides in unloaded history.
 * Only a sub-agent's has a row too, which shows whose it is.
 */
export function rowsOf(items: readonly Item[]): Row[] {
  const rows = new Map<string, Row>();
  for (const item of items) {
    if (item.approval?.state === "open" && !item.parent) continue;
    const key = item.group ? `group ${item.group}` : item.id;
    const row = rows.get(key) ?? { key, first: item, parts: [] };
    row.parts.push(item);
    rows.set(key, row);
  }
  return underParents([...rows.values()]);
}

/** Sub-agents that work at once interleave, so each one's rows are gathered after the call that began it. */
function underParents(rows: Row[]): Row[] {
  const families = new Map<string, Row[]>();
  const heads: Row[] = [];
  for (const row of rows) {
    (families.get(row.first.parent ?? "") ?? heads).push(row);
    if (row.first.tool) families.set(row.first.id, []);
  }
  const withFamily = (row: Row): Row[] => [row, ...(families.get(row.first.id)?.flatMap(withFamily) ?? [])];
  return heads.flatMap(withFamily);
}
