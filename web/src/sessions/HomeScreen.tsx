import { useDaemon } from "../app/daemons";
import { pathTo } from "../app/route";
import { Screen } from "../app/Screen";
import { sessionOf } from "../client/outbox";
import type { Session, Workspace } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Empty } from "../ui/Empty";
import { count, span } from "../ui/format";
import { useNow } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Text } from "../ui/Text";
import { StateLabel } from "./StateLabel";
import { Unsent } from "./Unsent";

export function HomeScreen() {
  const daemon = useDaemon();
  const machine = daemon.machine.value;
  const sessions = daemon.sessions.value;
  // An entry whose session is listed shows there instead.
  const unsent = daemon.outbox.entries.value.filter(
    (entry) => entry.state !== "delivered" && !sessions.has(sessionOf(entry) ?? ""),
  );
  return (
    <Screen
      title={daemon.name.value}
      subtitle={<LinkLabel />}
      actions={
        <>
          {daemon.client.can("trash.list") && (
            <a class="icon-button" href={pathTo(daemon, "trash")} aria-label="Trash and disk">
              <Icon name="trash" />
            </a>
          )}
          <a class="icon-button" href={pathTo(daemon, "devices")} aria-label="Devices">
            <Icon name="phone" />
          </a>
        </>
      }
    >
      <main class="scroll">
        <div class="column">
          {machine?.problems.map((problem) => (
            <Callout key={problem.code + problem.message} level={problem.level} trouble={problem} />
          ))}
          {unsent.map((entry) => (
            <Unsent entry={entry} key={entry.id} />
          ))}
          {byWorkspace([...sessions.values()]).map(([dir, members]) => (
            <Group key={dir} dir={dir} sessions={members} workspace={machine?.workspaces.find((w) => w.dir === dir)} />
          ))}
          {daemon.live.value && sessions.size === 0 && (
            <Empty title="No sessions yet">Start one, and say what you want done.</Empty>
          )}
        </div>
      </main>
      {machine && (
        <footer class="dock">
          <a class="button primary" href={pathTo(daemon, "new")}>
            <Icon name="plus" />
            New session
          </a>
        </footer>
      )}
    </Screen>
  );
}

function LinkLabel() {
  const daemon = useDaemon();
  if (daemon.live.value) return <span class="state connected">Connected</span>;
  const { kind } = daemon.client.link.value;
  return <span class="state">{kind === "connecting" || kind === "live" ? "Connecting…" : "Not connected"}</span>;
}

/** The newest first, in an order that does not shift under a thumb as states change. */
function byWorkspace(sessions: Session[]): [string, Session[]][] {
  const groups = new Map<string, Session[]>();
  for (const session of sessions.sort((a, b) => Date.parse(b.created) - Date.parse(a.created))) {
    groups.set(session.workspace, [...(groups.get(session.workspace) ?? []), session]);
  }
  return [...groups];
}

function Group({ dir, workspace, sessions }: { dir: string; workspace?: Workspace; sessions: Session[] }) {
  const now = useNow(10_000);
  return (
    <section class="group">
      <h2>
        <Text>{workspace?.name ?? dir}</Text>
        {workspace?.branch && (
          <span class="meta">
            <Text>{workspace.branch}</Text>
          </span>
        )}
      </h2>
      <div class="list">
        {sessions.map((session) => (
          <SessionRow session={session} now={now} key={session.id} />
        ))}
      </div>
    </section>
  );
}

function SessionRow({ session, now }: { session: Session; now: number }) {
  const daemon = useDaemon();
  const own = daemon.outbox.entries.value.filter((entry) => sessionOf(entry) === session.id);
  const tallies = [
    [own.filter(({ state }) => state === "refused").length, "refused"],
    [own.filter(({ state }) => state === "sending").length, "unsent"],
    [session.queue.length, session.queue.some(({ paused }) => paused) ? "paused" : "queued"],
  ] as const;
  const doing = session.approvals[0]?.summary ?? session.failure?.message ?? session.activity;
  return (
    <a class="row" href={pathTo(daemon, "session", session.id)}>
      <div class="row-text">
        <h3 class="clip">
          <Text>{session.title || session.slug}</Text>
        </h3>
        <p class="meta clip">
          <StateLabel state={session.state} />
          {tallies.map(([n, what]) => n > 0 && ` · ${n} ${what}`)}
          {" · "}
          <Text>{doing || session.agent}</Text>
        </p>
      </div>
      {session.approvals.length > 0 ? (
        <span class="badge" title={count(session.approvals.length, "open approval")}>
          {session.approvals.length}
        </span>
      ) : (
        <span class="meta">{age(now - Date.parse(session.since))}</span>
      )}
    </a>
  );
}

function age(ms: number): string {
  return ms < 60_000 ? "now" : span(ms);
}
