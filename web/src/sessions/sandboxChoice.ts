import type { Confining } from "../protocol.gen";

export type Isolation = "confined" | "sandboxed" | "none";

interface Situation {
  confining?: Confining;
  inWorktree: boolean;
  agentHasSandbox: boolean;
  /** What the person last chose for the workspace. */
  chosen?: Isolation;
}

/** The sandboxes that a new session can have, the default first, and the one that it gets. */
export function sandboxChoice({ confining, inWorktree, agentHasSandbox, chosen }: Situation) {
  let offered: [Isolation, ...Isolation[]] = agentHasSandbox ? ["none", "sandboxed"] : ["none"];
  if (confining && !confining.unavailable && inWorktree) offered = ["confined", "none"];
  if (confining?.required) offered = ["confined"];
  // A choice of Confined stands while the machine cannot honour it, so that the session is refused and not let loose.
  const value = chosen === "confined" ? chosen : (offered.find((one) => one === chosen) ?? offered[0]);
  return { offered, value };
}
