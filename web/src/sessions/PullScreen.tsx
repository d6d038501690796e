import type { ComponentChildren } from "preact";
import { revision } from "../base/change";
import { useDaemon } from "../base/daemons";
import { pathTo } from "../base/routes";
import { hasUnpushed, ownPull } from "../frame/nextStep";
import { Screen } from "../frame/Screen";
import type { PullChecks } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Empty } from "../ui/Empty";
import { Facts } from "../ui/Facts";
import { capitalized } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Text } from "../ui/Text";
import { Mending } from "./Mending";
import { PullActions, type PullProps } from "./PullActions";

export function PullScreen({ id }: { id: string }) {
  const daemon = useDaemon();
  const session = daemon.sessions.value.get(id);
  const pull = session?.pull_request;
  // The answer comes as a change to the session, and so does a failure.
  const asking = useQuery(() => daemon.client.call("pr.refresh", { session: id }), [id]);
  const own = ownPull(session);
  const review = useQuery(
    async () => own && daemon.client.call("review.files", { session: id }),
    [!own, session?.state, revision.value],
  ).value;
  const unpushed = !!own && !!review && !own.mending && (review.uncommitted > 0 || hasUnpushed(review, own));
  return (
    <Screen
      title={pull ? `Pull request #${pull.number}` : "Pull request"}
      back={pathTo(daemon, "session", id)}
      actions={
        <button type="button" class="icon-button" aria-label="Refresh" onClick={asking.reload}>
          <Icon name="refresh" />
        </button>
      }
    >
      <main class="scroll">
        <div class="column">
          {session && pull ? <Standing session={session} pull={pull} /> : <Empty title="No pull request" />}
        </div>
      </main>
      {session && pull && <PullActions session={session} pull={pull} unpushed={unpushed} />}
    </Screen>
  );
}

function Standing({ session, pull }: PullProps) {
  const { title, state, draft, checks, review, news, trouble, mending, tries } = pull;
  const open = state === "open";
  const stale = trouble && { message: `This may be out of date: ${trouble}` };
  return (
    <>
      <Callout level="warning" trouble={stale || null} />
      <Callout level={news?.bad ? "warning" : "info"} trouble={news && { message: news.text }} />
      <Callout
        level="info"
        trouble={mending ? { message: `The agent is mending the checks, in try ${tries}.` } : null}
      />
      <Facts
        facts={{
          Title: title,
          State: draft && open ? "Draft" : capitalized(state),
          Checks: open && pull.head ? checksText(checks) : "",
          Review: open && review ? capitalized(review.replace("_", " ")) : "",
        }}
      />
      <div class="list">
        {open &&
          checks.failures?.map(({ id, name, url }) => (
            <Outward url={url} key={id}>
              <span class="row-title">
                <Text>{name}</Text>
              </span>
              <span class="meta warning">{checks.sent ? "Failed, and sent to the agent" : "Failed"}</span>
            </Outward>
          ))}
        <Outward url={pull.url}>Open its page</Outward>
      </div>
      {open && pull.branch && <Mending dir={session.workspace} />}
    </>
  );
}

function checksText({ failed, running, unfinished, passed }: PullChecks): string {
  const counts = Object.entries({ failed, running, unfinished, passed }).filter(([, n]) => n);
  return counts.map(([what, n]) => `${n} ${what}`).join(", ") || "None";
}

function Outward({ url, children }: { url?: string; children: ComponentChildren }) {
  const text = <span class="row-text">{children}</span>;
  if (!url || !/^https?:\/\//.test(url)) return <div class="row">{text}</div>;
  return (
    <a class="row" href={url} target="_blank" rel="noopener noreferrer">
      {text}
      <Icon name="forward" />
    </a>
  );
}
