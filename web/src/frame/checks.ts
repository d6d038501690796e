import type { Check } from "../protocol.gen";

/** How a check stands, in a few words. */
export function checkText({ state, stale, comparing }: Check): string {
  if (state === "asking" || state === "unknown") return "not checked";
  if (!stale || comparing) return `check ${state}`;
  return state === "failed" ? "check failed, stale" : "check stale";
}

/** Whether a check has ended in a way that a person must deal with. A stale result says nothing of the files. */
export function checkNeedsYou(check?: Check): check is Check {
  return !!check && check.state !== "passed" && check.state !== "running" && !check.stale;
}
