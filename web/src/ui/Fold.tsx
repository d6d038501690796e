import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface Props {
  class?: string;
  startOpen?: boolean;
  summary: ComponentChildren;
  children: ComponentChildren;
}

/** One line that opens to more. What is folded is neither rendered nor fetched. */
export function Fold({ class: name = "", startOpen = false, summary, children }: Props) {
  const [open, setOpen] = useState(startOpen);
  return (
    <details class={`fold ${name}`} open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && <div class="fold-body stack">{children}</div>}
    </details>
  );
}
