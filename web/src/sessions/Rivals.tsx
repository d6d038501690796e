import { useDaemon } from "../base/daemons";
import type { Agent } from "../protocol.gen";
import { Checkbox } from "../ui/fields";

interface Props {
  /** The agents that can be ticked. */
  others: readonly Agent[];
  ticked: readonly string[];
  onChange(ticked: string[]): void;
}

/** The part of New session that gives its task to more agents. */
export function Rivals({ others, ticked, onChange }: Props) {
  if (!useDaemon().client.can("tries.list") || others.length === 0) return null;
  return (
    <fieldset class="group">
      <legend>Also give it to</legend>
      <div class="list">
        {others.map(({ name, label }) => (
          <Checkbox
            key={name}
            label={label}
            checked={ticked.includes(name)}
            onChange={(on) => onChange(on ? [...ticked, name] : ticked.filter((other) => other !== name))}
          />
        ))}
      </div>
    </fieldset>
  );
}
