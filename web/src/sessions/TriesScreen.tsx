import { change } from "../base/change";
import { useDaemon } from "../base/daemons";
import { homePath, pathTo } from "../base/routes";
import { usageText } from "../content/usage";
import { checkText } from "../frame/checks";
import { Screen } from "../frame/Screen";
import type { Session } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Card } from "../ui/Card";
import { Choices } from "../ui/Choices";
import { Pending } from "../ui/Empty";
import { Facts } from "../ui/Facts";
import { capitalized, count, excerpt } from "../ui/format";
import { useAction, useQuery } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Text } from "../ui/Text";
import { StateLabel } from "./StateLabel";

/** Compares the tries at the task of one session. */
export function TriesScreen({ id }: { id: string }) {
  const daemon = useDaemon();
  const live = daemon.sessions.value;
  const query = useQuery(() => daemon.client.call("tries.list", { session: id }), [live.size]);
  const tries = query.value?.sessions.map((listed) => live.get(listed.id) ?? listed);
  const warning = daemon.sessionWarnings.of(id);
  return (
    <Screen title="Compare tries" back={homePath}>
      <main class="scroll">
        <div class="column">
          {warning && <Callout level="warning" trouble={{ message: warning }} />}
          {!tries && <Pending query={query} />}
          {tries?.map((session) => (
            <Try session={session} alone={tries.length === 1} key={session.id} />
          ))}
        </div>
      </main>
    </Screen>
  );
}

function Try({ session, alone }: { session: Session; alone: boolean }) {
  const daemon = useDaemon();
  const action = useAction();
  const { id, last_turn, failure } = session;
  const review = pathTo(daemon, "changes", id, "0");
  const keep = () => action.run(() => change(daemon, "tries.keep", { session: id }, review));
  const label = daemon.machine.value?.agents.find(({ name }) => name === session.agent)?.label ?? session.agent;
  const changes = useChangesText(session);
  const unfinished = last_turn && last_turn.outcome !== "done";
  const source = (
    <a class="source" href={pathTo(daemon, "session", id)}>
      <span class="slug">
        <Text>{session.slug}</Text>
      </span>
      <span class="meta clip">
        <Text>{session.model ?? ""}</Text>
      </span>
      <Icon name="forward" />
    </a>
  );
  return (
    <Card
      look={failure || unfinished || session.check?.state === "failed" ? "failure" : "review"}
      title={label}
      note={<StateLabel state={session.state} desk={session.desk} />}
      source={source}
    >
      <Facts
        facts={{
          Check: session.check ? capitalized(checkText(session.check).replace("check ", "")) : "Not run",
          Changes: changes,
          Cost: usageText(session.usage),
          "Last turn": unfinished ? last_turn.outcome : undefined,
        }}
      />
      {(failure || last_turn?.text) && (
        <p class="excerpt" dir="auto">
          <Text>{failure?.message ?? excerpt(last_turn?.text ?? "")}</Text>
        </p>
      )}
      <Callout level="error" trouble={action.trouble} />
      <Choices>
        <a class="button" href={review}>
          Review
        </a>
        {!alone && (
          <button type="button" class="button tinted" disabled={action.busy} onClick={keep}>
            Keep this one
          </button>
        )}
      </Choices>
    </Card>
  );
}

/** Changes are counted a while after each turn, so only the review can tell that there are none. */
function useChangesText({ id, changes, state }: Session): string {
  const { client } = useDaemon();
  const atWork = state === "starting" || state === "working" || state === "waiting";
  const asks = !changes && !atWork;
  const review = useQuery(async () => (asks ? client.call("review.files", { session: id }) : null), [asks]).value;
  if (!changes) return asks && review?.files.length === 0 ? "None" : "Not counted yet";
  return `${count(changes.files, "file")}, +${changes.added} −${changes.deleted}${atWork ? " so far" : ""}`;
}
