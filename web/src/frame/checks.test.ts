import assert from "node:assert/strict";
import { test } from "node:test";
import { checkText } from "./checks";

test("an edit after a failed check does not hide the failure", () => {
  assert.equal(checkText({ state: "failed", stale: true }), "check failed, stale");
  assert.equal(checkText({ state: "passed", stale: true }), "check stale");
});
