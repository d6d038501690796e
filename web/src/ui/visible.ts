// Characters that hide or reorder text are spelled out, so that what is read is what is there.

/** Controls and direction overrides. Joiners and direction marks stay, since emoji and prose need them. */
const disruptive = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069\u2028\u2029]/gu;

/** Whatever has no ink and is not a plain space, tab or newline. */
const inkless = /([^\P{Cc}\n\t]|[^\P{Z} ]|[\p{Cf}\p{Default_Ignorable_Code_Point}\u2800])/u;

function spell(character: string): string {
  if (character === "\r") return "\\r";
  const code = character.codePointAt(0) ?? 0;
  const hex = code.toString(16);
  if (code <= 0xff) return `\\x${hex.padStart(2, "0")}`;
  return code <= 0xffff ? `\\u${hex.padStart(4, "0")}` : `\\u{${hex}}`;
}

/** For text that is read, such as answers and titles. */
export function readable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(disruptive, spell);
}

/** For text that is judged, such as commands and diffs. Pieces at odd indexes spell one hidden character each. */
export function exactPieces(text: string): string[] {
  return text.split(inkless).map((piece, index) => (index % 2 ? spell(piece) : piece));
}
