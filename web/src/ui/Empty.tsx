import type { ComponentChildren } from "preact";

/** Stands where a list would be, and says what to do next. */
export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children && <p class="muted">{children}</p>}
    </div>
  );
}

export function Loading() {
  return <p class="loading">Loading…</p>;
}
