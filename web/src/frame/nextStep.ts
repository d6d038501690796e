import type { PullRequest, Review, Session } from "../protocol.gen";

/** The open pull request that the session's pushes go into. */
export function ownPull(session?: Session): PullRequest | undefined {
  const pull = session?.pull_request;
  return pull?.state === "open" && pull.branch === session?.branch ? pull : undefined;
}

/** Whether the session has commits that a push would add to the pull request. */
export function hasUnpushed({ head }: Review, pull: PullRequest): boolean {
  return !!head && !!pull.head && head !== pull.head && !pull.behind;
}

export type NextStep = "commit" | "push" | "pull request" | "trash" | "merge";

/** The main button under the changes. Work that has a pull request lands through that, and not by a merge here. */
export function nextStep(review: Review, session: Session | undefined, justMerged: boolean): NextStep {
  if (review.uncommitted > 0 || review.merging || session?.mode !== "worktree") return "commit";
  const pull = ownPull(session);
  if (pull) return hasUnpushed(review, pull) ? "push" : "pull request";
  const landed = justMerged && !!review.base_branch && review.ahead === 0;
  // The session's menu warns of the terminals and commands that would end with it, and this button would not.
  return landed && !session.shells?.length && !session.execs ? "trash" : "merge";
}
