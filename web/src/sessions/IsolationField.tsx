import { useDaemon } from "../base/daemons";
import { Callout } from "../ui/Callout";
import { Fold } from "../ui/Fold";
import { type Option, Select } from "../ui/fields";
import type { Isolation, IsolationChoice } from "./isolation";

const labels: Record<Isolation, string> = { confined: "Confined", sandboxed: "Sandboxed", none: "None" };

const meanings: Record<Isolation, string> = {
  confined: "No tool approvals. It can change only its worktree, and asks before it reaches a new host.",
  sandboxed: "Commands run unasked in the agent’s own sandbox. They can still read most of your files.",
  none: "What you allow runs with all the rights of your account.",
};

const needsWorktree = { message: "Only a session in a worktree can be confined, and this workspace has none." };

/** In New session: the choice of a sandbox, what it means, and why a session cannot be confined if that is so. */
export function IsolationField({ choice, inWorktree }: { choice: IsolationChoice; inWorktree: boolean }) {
  const confining = useDaemon().machine.value?.confining;
  const { value, offered, choose } = choice;
  if (!confining && value === "none" && offered.length === 1) return null;
  const obstacle = confining?.unavailable ?? (inWorktree ? undefined : needsWorktree);
  const options: Option[] = offered.map((one) => ({ value: one, label: labels[one] }));
  if (!offered.includes("confined")) {
    options.push({ value: "confined", label: "Confined (unavailable)", disabled: true });
  }
  const why = <Callout level="warning" trouble={obstacle} />;
  return (
    <>
      <div class="list">
        <Select label="Sandbox" value={value} options={options} onChange={(next) => choose(next as Isolation)} />
      </div>
      <div class="meta hint">
        <p>
          {meanings[value]}
          {confining?.required && " This machine’s policy allows only confined sessions."}
        </p>
        {obstacle && value !== "confined" && <Fold summary={<span class="link">Why not Confined?</span>}>{why}</Fold>}
      </div>
      {value === "confined" && why}
    </>
  );
}
