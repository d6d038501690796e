import type { ComponentChildren } from "preact";

/** What a program printed, in a box of limited height that a keyboard can scroll too. */
export function Output({ children }: { children: ComponentChildren }) {
  return (
    <pre class="output" tabIndex={0}>
      {children}
    </pre>
  );
}
