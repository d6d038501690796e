import { signal } from "@preact/signals";
import type { Session } from "../protocol.gen";
import { load, save } from "../storage";

/**
 * Past this, the oldest mark is dropped. It is far more than the number of recent sessions, and only those have cards
 * in the inbox.
 */
const maxMarks = 1000;

/** Names the latest news of a session: of a turn, its check and its pull request, or a failure. It may be empty. */
function newsOf({ last_turn, state, since, check, pull_request }: Session): string {
  return state === "failed" ? since : (last_turn?.at ?? "") + (check?.at ?? "") + (pull_request?.news?.at ?? "");
}

/** Remembers in this browser, for each session, the news that a person has dealt with. */
export class Marks {
  private readonly marked = signal<Record<string, string>>({});

  constructor(private readonly key: string) {
    this.reload();
  }

  /** Whether the session has news that is not marked. */
  lacks(session: Session): boolean {
    const news = newsOf(session);
    return news !== "" && news !== this.marked.value[session.id];
  }

  add(session: Session): void {
    if (!this.lacks(session)) return;
    const kept = Object.entries(this.marked.value)
      .filter(([id]) => id !== session.id)
      .slice(1 - maxMarks);
    this.marked.value = { ...Object.fromEntries(kept), [session.id]: newsOf(session) };
    save(this.key, this.marked.value);
  }

  /** Catches up with another tab. */
  reload(): void {
    this.marked.value = load(this.key) ?? {};
  }
}
