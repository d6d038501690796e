import { useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { pathTo } from "../base/routes";
import type { Recipe, SetupSuggestion, WorkspaceSetup } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Card } from "../ui/Card";
import { Choices } from "../ui/Choices";
import { Pending } from "../ui/Empty";
import { useAction, useQuery } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Output } from "../ui/Output";
import { Text } from "../ui/Text";

export const isEmpty = ({ command, copy }: Recipe) => !command && !copy?.length;

/** A workspace's setup, fetched again after an answer from anywhere. A daemon that knows of no setups gives null. */
export function useSetup(dir: string, suggest: boolean) {
  const { client, machine } = useDaemon();
  return useQuery(
    async () => (client.can("workspace.setup") ? client.call("workspace.setup", { dir, suggest }) : null),
    [dir, machine.value?.setups_revision],
  );
}

/**
 * In New session: a suggestion that waits for an answer, or else the way to change what is in force.
 * That way is among the choices that may be `folded`, except right after an answer.
 */
export function SetupOffer({ dir, folded }: { dir: string; folded: boolean }) {
  const [answered, setAnswered] = useState(false);
  const daemon = useDaemon();
  const query = useSetup(dir, false);
  const action = useAction();
  const setup = query.value;
  if (!setup) return query.trouble ? <Pending query={query} /> : null;
  const path = pathTo(daemon, "setup", dir);
  const { suggestion } = setup;
  if (!suggestion) {
    if (folded && !answered) return null;
    return (
      <div class="list late">
        <a class="row" href={path}>
          <span class="row-text">
            <span class="row-title">Setup</span>
            <span class="meta">
              <Text>{summaryOf(setup)}</Text>
            </span>
          </span>
          <Icon name="forward" />
        </a>
      </div>
    );
  }
  const give = (answer: Recipe) => {
    setAnswered(true);
    return action.run(() => daemon.client.call("workspace.set_setup", { dir, answer }));
  };
  const change = (
    <a class="link" href={path}>
      Change
    </a>
  );
  return (
    <Card look="review" title="Set up each new worktree?" note={change}>
      <Suggested suggestion={suggestion} />
      <Callout level="error" trouble={action.trouble} />
      <Choices>
        <button type="button" class="button" disabled={action.busy} onClick={() => give({})}>
          No setup
        </button>
        {!isEmpty(suggestion.recipe) && (
          <button type="button" class="button primary" disabled={action.busy} onClick={() => give(suggestion.recipe)}>
            Use this setup
          </button>
        )}
      </Choices>
    </Card>
  );
}

function summaryOf({ source, answer }: WorkspaceSetup): string {
  if (source === "file") return "As in .rcd.toml";
  if (!answer || isEmpty(answer)) return "None";
  const commands = answer.command?.split("\n") ?? [];
  return [...commands, answer.copy && `copies ${answer.copy.join(", ")}`].filter(Boolean).join(" · ");
}

/** All that accepting a suggestion would do. */
export function Suggested({ suggestion: { recipe, locks, notes } }: { suggestion: SetupSuggestion }) {
  return (
    <>
      <p class="muted">
        Suggested by <Text>{locks.join(", ")}</Text>:
      </p>
      {recipe.command && (
        <Output>
          <Text>{recipe.command}</Text>
        </Output>
      )}
      {recipe.copy && (
        <p>
          Copy from your checkout: <Text>{recipe.copy.join(", ")}</Text>
        </p>
      )}
      {notes?.map((note) => (
        <p class="meta" key={note}>
          <Text>{note}</Text>
        </p>
      ))}
    </>
  );
}
