import { useDaemon } from "../base/daemons";
import type { Desk, Session, State } from "../protocol.gen";

const names: Record<State, string> = {
  starting: "Starting",
  idle: "Idle",
  working: "Working",
  waiting: "Needs you",
  stopped: "Stopped",
  failed: "Failed",
};

/** While the link is down, a state is only what was last known. */
export function stateText(state: State, live: boolean): string {
  const name = names[state] ?? state;
  if (live) return name;
  return state === "waiting" ? "Needed you" : `Was ${name.toLowerCase()}`;
}

/** The sandbox that a session runs in, or "". */
export function isolationOf({ confined, sandboxed }: Session): string {
  return confined ? "confined" : sandboxed ? "sandboxed" : "";
}

export function StateLabel({ state, desk }: { state: State; desk?: Desk }) {
  const live = useDaemon().live.value;
  // rcd cannot tell whether an agent is idle from its screen alone.
  const text = live && desk?.screen_only ? "Running" : stateText(state, live);
  return <span class={`state ${live ? state : "past"}`}>{text}</span>;
}
