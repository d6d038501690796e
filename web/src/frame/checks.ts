import type { Check } from "../protocol.gen";

/** How a check stands, in a few words. */
export function checkText({ state, stale }: Check): string {
  if (stale) return "check stale";
  return state === "asking" || state === "unknown" ? "not checked" : `check ${state}`;
}

/** Whether a check has ended in a way that a person must deal with. A stale result says nothing of the files. */
export function checkNeedsYou(check?: Check): check is Check {
  return !!check && check.state !== "passed" && check.state !== "running" && !check.stale;
}
