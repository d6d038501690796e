import { useDaemon } from "../base/daemons";
import type { Trouble } from "../client/trouble";
import type { Agent, Machine, Workspace } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Fold } from "../ui/Fold";
import { type Option, Select } from "../ui/fields";
import { useStored } from "../ui/hooks";
import { type Isolation, sandboxChoice } from "./sandboxChoice";

const labels: Record<Isolation, string> = { confined: "Confined", sandboxed: "Sandboxed", none: "None" };

const meanings: Record<Isolation, string> = {
  confined: "No tool approvals. It can change only its worktree, and asks before it reaches a new host.",
  sandboxed: "Commands run unasked in the agent’s own sandbox. They can still read most of your files.",
  none: "What you allow runs with all your rights.",
};

const needsWorktree = { message: "Only a session in a worktree can be confined, and this workspace has none." };

/** The sandbox that a new session gets. The choice is remembered for each workspace. */
export function useIsolation({ confining }: Machine, { dir, mode }: Workspace, agent?: Agent) {
  const [chosen, setChosen] = useStored<Record<string, Isolation>>(useDaemon().key("isolation"), {});
  const inWorktree = mode === "worktree";
  const agentHasSandbox = !!agent?.capabilities?.includes("sandbox");
  const { offered, value } = sandboxChoice({ confining, inWorktree, agentHasSandbox, chosen: chosen[dir] });
  const obstacle = confining?.unavailable ?? (inWorktree ? undefined : needsWorktree);
  const choose = (next: Isolation) => setChosen({ ...chosen, [dir]: next });
  const args = value === "none" ? {} : { [value]: true };
  if (!confining && value === "none" && offered.length <= 1) return { args };
  const options: Option[] = offered.map((one) => ({ value: one, label: labels[one] }));
  if (!offered.includes("confined")) {
    options.push({ value: "confined", label: "Confined (unavailable)", disabled: true });
  }
  return {
    args,
    row: <Select label="Sandbox" value={value} options={options} onChange={(next) => choose(next as Isolation)} />,
    note: <Note value={value} obstacle={obstacle} required={confining?.required} />,
  };
}

interface Props {
  value: Isolation;
  /** Why a session cannot be confined, if that is so. */
  obstacle?: Trouble;
  required?: boolean;
}

function Note({ value, obstacle, required }: Props) {
  const why = <Callout level="warning" trouble={obstacle} />;
  return (
    <>
      <div class="meta hint">
        <p>
          {meanings[value]}
          {required && " This machine’s policy allows only confined sessions."}
        </p>
        {obstacle && value !== "confined" && <Fold summary={<span class="link">Why not Confined?</span>}>{why}</Fold>}
      </div>
      {value === "confined" && why}
    </>
  );
}
