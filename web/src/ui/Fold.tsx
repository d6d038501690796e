import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface Props {
  class?: string;
  summary: ComponentChildren;
  children: ComponentChildren;
}

/** One line that opens to more. What is folded is neither rendered nor fetched. */
export function Fold({ class: name = "", summary, children }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <details class={`fold ${name}`} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && <div class="fold-body stack">{children}</div>}
    </details>
  );
}
