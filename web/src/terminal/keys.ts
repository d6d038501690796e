// What a terminal is sent for the keys that a phone lacks, for an edit of its hidden field, and for a paste.

const esc = "\x1b";
const backspace = "\x7f";

/** These have another form in application cursor mode, and with Ctrl. */
const cursorKeys: Record<string, string> = { Up: "A", Down: "B", Right: "C", Left: "D", Home: "H", End: "F" };
const fixedKeys: Record<string, string> = {
  Esc: esc,
  Tab: "\t",
  "⇧Tab": `${esc}[Z`,
  PgUp: `${esc}[5~`,
  PgDn: `${esc}[6~`,
};

/** The bytes of a named key. A symbol is its own name. */
export function sequenceOf(key: string, applicationCursor: boolean): string {
  const letter = cursorKeys[key];
  if (letter) return `${esc}${applicationCursor ? "O" : "["}${letter}`;
  return fixedKeys[key] ?? key;
}

/** What a key sends while Ctrl is held. One that has no such form stays as it is. */
export function withControl(sequence: string): string {
  if (/^[@-_a-z]$/.test(sequence)) return String.fromCharCode(sequence.charCodeAt(0) & 0x1f);
  if (sequence.startsWith(esc) && /^[[O][A-DFH]$/.test(sequence.slice(1))) return `${esc}[1;5${sequence.at(-1)}`;
  const others: Record<string, string> = { " ": "\0", "/": "\x1f", "-": "\x1f", "?": backspace, [backspace]: "\b" };
  return (sequence.length === 1 && others[sequence]) || sequence;
}

/**
 * The hidden field always starts with this. iOS reports no Backspace in an empty field, and repeats a held one only
 * while there is something to delete.
 */
export const padding = "    ";

/** The keys that make the same change at a prompt as an on-screen keyboard has made to the hidden field. */
export function keysOfEdit(before: string, after: string): string {
  const [old, now] = [[...before], [...after]];
  let same = 0;
  while (same < old.length && old[same] === now[same]) same++;
  // A held Backspace goes on to delete by the word, and then takes all of the padding for one press.
  const erased = old.length - Math.max(same, Math.min(old.length, padding.length) - 1);
  const added = now.slice(same).join("");
  return backspace.repeat(erased) + added.replaceAll("\n", "\r").replaceAll("\u00a0", " ");
}

/** Drops the control characters of pasted text, with which it could end a bracketed paste early and run as keys. */
export function pasteable(text: string): string {
  return text.replace(/[^\P{Cc}\t\r\n]/gu, "");
}
