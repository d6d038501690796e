// The cards of sessions that have stopped working, for better or worse.
import type { ComponentChildren } from "preact";
import { useDaemon } from "../base/daemons";
import { pathTo } from "../base/routes";
import { checkText } from "../frame/checks";
import type { Session } from "../protocol.gen";
import { Counts } from "../review/files";
import { canLogIn, canRetry, RetryChoices } from "../sessions/Unfinished";
import { Callout } from "../ui/Callout";
import { Card } from "../ui/Card";
import { Choices } from "../ui/Choices";
import { capitalized, count, excerpt } from "../ui/format";
import { useAction } from "../ui/hooks";
import { Text } from "../ui/Text";

interface Props {
  session: Session;
  source: ComponentChildren;
}

export function FailureCard({ session, source }: Props) {
  const daemon = useDaemon();
  const action = useAction();
  const { failure, last_turn, id } = session;
  const loggedOut = canLogIn(daemon, session);
  const what = failure ? "The agent failed" : "The turn failed";
  const resume = () =>
    action.run(async () => {
      await daemon.client.call("session.resume", { session: id });
      daemon.handled.add(session);
    });
  return (
    <Card look="failure" title={loggedOut ? "The agent is logged out" : what} source={source}>
      <p class="excerpt">
        <Text>
          {capitalized(
            failure?.error?.message ?? failure?.message ?? last_turn?.error?.message ?? last_turn?.text ?? "",
          )}
        </Text>
      </p>
      <Callout level="error" trouble={action.trouble} />
      {canRetry(session) || loggedOut ? (
        <RetryChoices session={session}>
          <Dismiss session={session} />
        </RetryChoices>
      ) : (
        <Choices>
          <Dismiss session={session} />
          {failure && (
            <button type="button" class="button" disabled={action.busy} onClick={resume}>
              Resume
            </button>
          )}
        </Choices>
      )}
    </Card>
  );
}

export function ReviewCard({ session, source }: Props) {
  const daemon = useDaemon();
  const { changes, last_turn, id, check } = session;
  const size = changes && (
    <>
      {count(changes.files, "file")} <Counts {...changes} />
      {check && ` · ${checkText(check)}`}
    </>
  );
  return (
    <Card look="review" title="Ready for review" note={size} source={source}>
      {last_turn?.text && (
        <p class="excerpt" dir="auto">
          <Text>{excerpt(last_turn.text)}</Text>
        </p>
      )}
      <Callout level="warning" trouble={session.unpublished && { message: session.unpublished.text }} />
      <Choices>
        <Dismiss session={session} />
        {session.family && (
          <a class="button" href={pathTo(daemon, "tries", id)}>
            Compare
          </a>
        )}
        <a class="button tinted" href={pathTo(daemon, "changes", id, "0")}>
          Review
        </a>
      </Choices>
    </Card>
  );
}

export function Dismiss({ session }: { session: Session }) {
  const { handled } = useDaemon();
  return (
    <button type="button" class="button" onClick={() => handled.add(session)}>
      Dismiss
    </button>
  );
}
