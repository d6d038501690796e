// Keyboard shortcuts. Each works a control that is on the screen, and none answers an approval.

interface Shortcut {
  readonly key: string;
  readonly does: string;
  run(): void;
}

const control = (selector: string) => document.querySelector<HTMLElement>(selector);

function step(by: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>(".session-row")];
  const row = rows[Math.max(0, rows.findIndex((other) => other.ariaCurrent) + by)];
  row?.scrollIntoView({ block: "nearest" });
  row?.click();
}

export const shortcuts: readonly Shortcut[] = [
  { key: "j", does: "Next session", run: () => step(1) },
  { key: "k", does: "Previous session", run: () => step(-1) },
  { key: "n", does: "New session", run: () => control(".new-session")?.click() },
  { key: "/", does: "Search", run: () => control("[type=search]")?.focus() },
  { key: "a", does: "Go to the first approval", run: () => control(".approval")?.focus() },
  { key: "m", does: "Write a message", run: () => control(".composer textarea")?.focus() },
  { key: "c", does: "Review the changes", run: () => control("a[aria-label=Changes]")?.click() },
  { key: "Escape", does: "Leave the field, or go back", run: () => control("a[aria-label=Back]")?.click() },
];

export function runShortcut(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || control("dialog[open]")) return;
  const field = control(":is(input, textarea, select):focus");
  if (field) {
    if (event.key === "Escape") field.blur();
    return;
  }
  const shortcut = shortcuts.find(({ key }) => key === event.key);
  if (!shortcut) return;
  event.preventDefault();
  shortcut.run();
}
