import { useDaemon } from "../base/daemons";
import { Callout } from "../ui/Callout";
import { Select } from "../ui/fields";
import { count } from "../ui/format";
import { useAction, useQuery } from "../ui/hooks";

/** A workspace's setting for mending failed checks unasked. */
export function Mending({ dir }: { dir: string }) {
  const { client } = useDaemon();
  const setting = useQuery(() => client.call("workspace.mending", { dir }), [dir]);
  const action = useAction();
  if (!setting.value) return null;
  const { tries } = setting.value;
  const choose = (value: string) =>
    action.run(() => client.call("workspace.set_mending", { dir, tries: Number(value) }).finally(setting.reload));
  const options = [...new Set([0, 1, 2, 3, 5, 10, tries])]
    .sort((a, b) => a - b)
    .map((n) => ({ value: String(n), label: n ? `Up to ${count(n, "time")}` : "Never" }));
  return (
    <>
      <div class="list">
        <Select label="Auto-mend" value={String(tries)} onChange={choose} options={options} />
      </div>
      <Callout level="error" trouble={action.trouble} />
      <p class="meta hint">
        For each pull request in this workspace, the next failed checks go to the agent and its fix is pushed. One that
        changes CI’s configuration waits for you.
      </p>
    </>
  );
}
