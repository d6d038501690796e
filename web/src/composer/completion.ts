// Finds the slash command or the file name that is being typed, and puts a suggestion in its place.

export interface Stem {
  readonly sign: "/" | "@";
  /** What has been typed after the sign. */
  readonly query: string;
  /** Where the sign is, and where the word ends. */
  readonly start: number;
  readonly end: number;
}

/** A slash counts only at the very start, and an @ only at the start of a word. */
export function stemAt(text: string, caret: number): Stem | null {
  const before = text.slice(0, caret);
  const found = /^(\/)([^\s/]*)$/.exec(before) ?? /(?<!\S)(@)(?:"([^"\n]*)|([^\s"]*))$/.exec(before);
  if (!found) return null;
  const rest = /^\S*/.exec(text.slice(caret))?.[0] ?? "";
  return {
    sign: found[1] === "/" ? "/" : "@",
    query: found[2] ?? found[3] ?? "",
    start: found.index,
    end: caret + rest.length,
  };
}

/** A folder's name stays open, so that what is in it can be completed next. */
export function complete(text: string, { sign, start, end }: Stem, name: string): { text: string; caret: number } {
  const quote = /\s/.test(name) ? '"' : "";
  const finished = !name.endsWith("/");
  const head = `${text.slice(0, start)}${sign}${quote}${name}${finished ? `${quote} ` : ""}`;
  return { text: head + (finished ? text.slice(end).replace(/^ /, "") : text.slice(end)), caret: head.length };
}
