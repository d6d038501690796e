import type { Daemon } from "../client/daemon";
import { checkNeedsYou } from "../frame/checks";
import type { Approval, Session } from "../protocol.gen";
import { isParked } from "../sessions/Unfinished";

/** Something that waits on a person. */
export type Matter = { readonly key: string; readonly daemon: Daemon; readonly session: Session } & (
  | { readonly kind: "approval"; readonly approval: Approval }
  | { readonly kind: "parked" | "setup" | "limit" | "failure" | "check" | "pull" | "review" }
);

/** An agent that is blocked comes before one that has finished. */
const urgency: Matter["kind"][] = ["approval", "parked", "setup", "limit", "failure", "check", "pull", "review"];

/** The most urgent first and, among equals, the longest waiting, so that a newcomer does not push in. */
export function mattersOf(machines: readonly Daemon[]): Matter[] {
  return machines
    .flatMap((daemon) => [...daemon.sessions.value.values()].flatMap((session) => mattersIn(daemon, session)))
    .sort(
      (a, b) =>
        urgency.indexOf(a.kind) - urgency.indexOf(b.kind) || Date.parse(a.session.since) - Date.parse(b.session.since),
    );
}

/** What each kind of card says of its session, so that a search for those words finds the session. */
const headings: Record<Matter["kind"], string> = {
  approval: "needs your approval",
  parked: "Parked: nobody answered",
  setup: "The setup failed",
  limit: "Usage limit reached",
  failure: "failed",
  check: "The check",
  pull: "Pull request",
  review: "Ready for review",
};

export function headingsOf(daemon: Daemon, session: Session): string[] {
  return mattersIn(daemon, session).map((matter) =>
    matter.kind === "approval" && matter.approval.questions ? "has questions" : headings[matter.kind],
  );
}

function mattersIn(daemon: Daemon, session: Session): Matter[] {
  if (!daemon.isRecent(session)) return []; // a card must not appear because the list below was extended
  if (session.approvals.length > 0) {
    return session.approvals.map((approval) => ({ key: approval.id, daemon, session, kind: "approval", approval }));
  }
  const kind = session.setup === "failed" ? "setup" : daemon.handled.lacks(session) && newsKind(session);
  return kind ? [{ key: `${kind} ${session.id}`, daemon, session, kind }] : [];
}

function newsKind(session: Session): "parked" | "limit" | "failure" | "check" | "pull" | "review" | null {
  const { state, last_turn, changes, limit, check, pull_request: pull } = session;
  if (state !== "idle" && state !== "stopped" && state !== "failed") return null;
  if (limit) return limit.awaited ? null : "limit";
  if (state === "failed") return "failure";
  if (isParked(session)) return "parked";
  if (pull?.mending || pull?.awaited) return null; // its end is news of the pull request
  if (pull?.news) return "pull";
  if (session.unpublished) return "review";
  if (last_turn?.outcome === "failed" || (last_turn?.outcome === "cut" && state === "idle")) return "failure";
  if (checkNeedsYou(check)) return "check";
  return last_turn?.outcome === "done" && changes && !session.quiet ? "review" : null;
}
