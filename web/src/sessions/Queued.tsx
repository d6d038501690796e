import { useDaemon } from "../app/daemons";
import type { Prompt } from "../protocol.gen";
import { useBody } from "../transcript/useBody";
import { Callout } from "../ui/Callout";
import { useAction } from "../ui/hooks";
import { Text } from "../ui/Text";

/** A prompt that the daemon holds until its turn. */
export function Queued({ session, prompt }: { session: string; prompt: Prompt }) {
  const daemon = useDaemon();
  const action = useAction();
  const { text, rest } = useBody(prompt.body);
  const act = (op: "queue.release" | "queue.cancel") => () =>
    action.run(() => daemon.client.call(op, { session, prompt: prompt.id }));
  return (
    <div class="prompt unsent">
      <div class="bubble plain" dir="auto">
        <Text>{text}</Text>
      </div>
      {rest}
      <div class="entry-status">
        <span class={prompt.paused ? "meta warning" : "meta"}>
          {prompt.paused ? "Paused" : "Queued"} · from <Text>{daemon.who(prompt.by)}</Text>
        </span>
        {prompt.paused && (
          <button type="button" class="link" disabled={action.busy} onClick={act("queue.release")}>
            Send now
          </button>
        )}
        <button type="button" class="link" disabled={action.busy} onClick={act("queue.cancel")}>
          Cancel
        </button>
      </div>
      <Callout level="error" trouble={action.trouble} />
    </div>
  );
}
