import { useEffect, useState } from "preact/hooks";
import { Icon } from "../ui/Icon";
import { Text } from "../ui/Text";

/**
 * Keeps the rarer choices of New session behind one row. So that none applies unseen, they show once one is `made`,
 * and the row names the model that is `remembered` from the last session.
 */
export function useMoreChoices(made: boolean, remembered: string) {
  const [opened, setOpened] = useState(false);
  useEffect(() => {
    if (made) setOpened(true); // emptying a field must not take it away
  }, [made]);
  const shown = opened || made;
  const row = !shown && (
    <button type="button" class="row" aria-expanded="false" onClick={() => setOpened(true)}>
      <span class="row-text">
        More choices
        {remembered && (
          <span class="meta">
            <Text>{` · ${remembered}`}</Text>
          </span>
        )}
      </span>
      <Icon name="down" />
    </button>
  );
  return { shown, row };
}
