import assert from "node:assert/strict";
import { test } from "node:test";
import type { PullRequest, Review, Session } from "../protocol.gen";
import { nextStep } from "./nextStep";

function stepFor(review: Partial<Review>, session: Partial<Session>, justMerged = false) {
  const committed = { uncommitted: 0, ahead: 1, base_branch: "main", head: "new", ...review } as Review;
  return nextStep(committed, { mode: "worktree", branch: "rcd/fix", ...session } as Session, justMerged);
}

function withPull(pull: Partial<PullRequest>): Partial<Session> {
  return { pull_request: { state: "open", branch: "rcd/fix", head: "old", ...pull } as PullRequest };
}

test("work with an open pull request is committed, pushed, and merged there", () => {
  assert.equal(stepFor({ uncommitted: 1 }, withPull({})), "commit");
  assert.equal(stepFor({}, withPull({})), "push");
  assert.equal(stepFor({}, withPull({ head: "new" })), "pull request");
});

test("no push is offered that would be refused, or would go elsewhere", () => {
  assert.equal(stepFor({}, withPull({ behind: true })), "pull request");
  assert.equal(stepFor({}, withPull({ branch: undefined })), "merge");
  assert.equal(stepFor({}, withPull({ state: "closed" })), "merge");
});

test("the trash follows only a merge that landed everything, with nothing still running", () => {
  assert.equal(stepFor({ ahead: 0 }, {}, true), "trash");
  assert.equal(stepFor({ ahead: 0 }, {}), "merge");
  assert.equal(stepFor({ ahead: 1 }, {}, true), "merge");
  assert.equal(stepFor({ ahead: 0 }, { execs: 1 }, true), "merge");
});
