import assert from "node:assert/strict";
import { test } from "node:test";
import { sandboxChoice } from "./sandboxChoice";

const usual = { confining: {}, inWorktree: true, agentHasSandbox: true };
const unavailable = { code: "confinement", level: "warning", message: "no bwrap" } as const;

test("Confined is the default until another choice that is on offer", () => {
  assert.deepEqual(sandboxChoice(usual), { offered: ["confined", "none"], value: "confined" });
  assert.equal(sandboxChoice({ ...usual, chosen: "none" }).value, "none");
  assert.equal(sandboxChoice({ ...usual, chosen: "sandboxed" }).value, "confined");
});

test("Sandboxed is offered wherever Confined is not", () => {
  for (const change of [{ inWorktree: false }, { confining: { unavailable } }, { confining: undefined }]) {
    assert.deepEqual(sandboxChoice({ ...usual, ...change }), { offered: ["none", "sandboxed"], value: "none" });
    assert.deepEqual(sandboxChoice({ ...usual, ...change, agentHasSandbox: false }).offered, ["none"]);
    assert.equal(sandboxChoice({ ...usual, ...change, chosen: "confined" }).value, "confined");
  }
});

test("a policy that requires Confined leaves nothing else", () => {
  for (const confining of [{ required: true }, { required: true, unavailable }]) {
    assert.deepEqual(sandboxChoice({ ...usual, confining, chosen: "none" }), {
      offered: ["confined"],
      value: "confined",
    });
  }
});
