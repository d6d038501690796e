// Which sandbox a new session gets. The field that shows it is fetched later, and a session may be started before that.
import { useDaemon } from "../base/daemons";
import type { Agent, Machine, Workspace } from "../protocol.gen";
import { useStored } from "../ui/hooks";

export type Isolation = "confined" | "sandboxed" | "none";

export interface IsolationChoice {
  readonly value: Isolation;
  /** The default comes first. */
  readonly offered: readonly Isolation[];
  choose(value: Isolation): void;
}

/** The choice is remembered for each workspace. */
export function useIsolation({ confining }: Machine, { dir, mode }: Workspace, agent?: Agent): IsolationChoice {
  const [chosen, setChosen] = useStored<Record<string, Isolation>>(useDaemon().key("isolation"), {});
  let offered: [Isolation, ...Isolation[]] = agent?.capabilities?.includes("sandbox")
    ? ["none", "sandboxed"]
    : ["none"];
  if (confining && !confining.unavailable && mode === "worktree") offered = ["confined", "none"];
  if (confining?.required) offered = ["confined"];
  // A choice of Confined stands while the machine cannot honour it, so that the session is refused and not let loose.
  const value = chosen[dir] === "confined" ? "confined" : (offered.find((one) => one === chosen[dir]) ?? offered[0]);
  return { value, offered, choose: (next) => setChosen({ ...chosen, [dir]: next }) };
}
