import { useDaemon } from "../app/daemons";
import type { State } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { TextArea } from "../ui/fields";
import { useAction } from "../ui/hooks";
import { Icon } from "../ui/Icon";

interface Props {
  id: string;
  state?: State;
  draft: string;
  onDraft: (text: string) => void;
  onSent: () => void;
}

export function Composer({ id, state, draft, onDraft, onSent }: Props) {
  const { outbox, client } = useDaemon();
  const sending = useAction();
  const interrupting = useAction();
  const inTurn = state === "working" || state === "waiting";
  const ended = state === "stopped" || state === "failed";

  const send = (event: Event) => {
    event.preventDefault();
    if (!draft.trim()) return;
    void sending.run(async () => {
      outbox.add({ op: "session.send", args: { session: id, text: draft.trimEnd() } });
      onDraft("");
      onSent();
    });
  };
  const interrupt = () => interrupting.run(() => client.call("session.interrupt", { session: id }));

  return (
    <div class="dock stack">
      <Callout level="error" trouble={sending.trouble} onDismiss={sending.clear} />
      <Callout level="error" trouble={interrupting.trouble} onDismiss={interrupting.clear} />
      <form class="composer" onSubmit={send}>
        <TextArea
          label="Message"
          placeholder={inTurn ? "Queue a message" : ended ? "Send a message to resume" : "Message"}
          value={draft}
          onChange={onDraft}
        />
        {inTurn && (
          <button type="button" class="round" aria-label="Interrupt" disabled={interrupting.busy} onClick={interrupt}>
            <Icon name="stop" />
          </button>
        )}
        <button type="submit" class="round primary" aria-label="Send" disabled={!draft.trim()}>
          <Icon name="send" />
        </button>
      </form>
    </div>
  );
}
