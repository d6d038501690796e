import type { ComponentChildren } from "preact";
import { useDaemon } from "../base/daemons";
import { pathTo } from "../base/routes";
import type { Limit, Session } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Card } from "../ui/Card";
import { Choices } from "../ui/Choices";
import { moment } from "../ui/format";
import { useAction } from "../ui/hooks";

interface Props {
  session: Session;
  limit: Limit;
  source?: ComponentChildren;
  /** An extra button for the card. */
  children?: ComponentChildren;
}

export function LimitCard({ session, limit: { resets, awaited }, source, children }: Props) {
  const daemon = useDaemon();
  const { client } = daemon;
  const action = useAction();
  const toggle = () => action.run(() => client.call("queue.await_reset", { session: session.id, cancel: awaited }));
  return (
    <Card look="limit" title="Usage limit reached" source={source}>
      <p class="excerpt">
        {resets ? `It resets at ${moment(resets)}.` : "The agent did not say when it resets."}
        {awaited && " Queued messages go on then."}
      </p>
      <Callout level="error" trouble={action.trouble} />
      <Choices>
        {children}
        {resets && (
          <button type="button" class={awaited ? "button" : "button tinted"} disabled={action.busy} onClick={toggle}>
            {awaited ? "Do not wait" : "Go on at reset"}
          </button>
        )}
      </Choices>
      {client.can("session.fork") && (
        <a class="link" href={pathTo(daemon, "fork", session.id, "limit")}>
          Go on with another agent
        </a>
      )}
    </Card>
  );
}
