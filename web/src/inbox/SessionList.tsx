import { Fragment } from "preact";
import { DaemonContext, daemons, useDaemon } from "../base/daemons";
import { route } from "../base/navigation";
import { pathTo } from "../base/routes";
import type { Daemon } from "../client/daemon";
import { sessionOf } from "../client/outbox";
import type { Session } from "../protocol.gen";
import { Counts } from "../review/files";
import { ErrorCount, errorsText } from "../sessions/ErrorCount";
import { isolationOf, StateLabel, stateText } from "../sessions/StateLabel";
import { count, excerpt, moment, span } from "../ui/format";
import { useNow } from "../ui/hooks";
import { Text } from "../ui/Text";
import { headingsOf } from "./matters";
import { OlderSessions } from "./OlderSessions";
import { matches, query } from "./query";

/** The sessions, grouped by workspace, or those that the search matches. */
export function SessionList({ machines }: { machines: readonly Daemon[] }) {
  const groups = machines.flatMap(groupsOf);
  const incomplete = machines.filter(({ older }) => older.value);
  return (
    <>
      {groups.map(({ daemon, dir, sessions }) => (
        <DaemonContext.Provider value={daemon} key={`${daemon.paired.id} ${dir}`}>
          <Group dir={dir} sessions={sessions} />
        </DaemonContext.Provider>
      ))}
      {incomplete.map((daemon) => (
        <DaemonContext.Provider value={daemon} key={daemon}>
          <OlderSessions searching={query.value !== ""} />
        </DaemonContext.Provider>
      ))}
      {groups.length + incomplete.length === 0 && (
        <p class="muted centered">No session matches by its name or state.</p>
      )}
    </>
  );
}

/** The newest first, in an order that does not shift under a thumb as states change. */
function groupsOf(daemon: Daemon) {
  const groups = new Map<string, Session[]>();
  const all = [...daemon.sessions.value.values()].sort((a, b) => Date.parse(b.created) - Date.parse(a.created));
  for (const session of all) {
    if (query.value && !matches(wordsOf(daemon, session))) continue;
    const { workspace } = session;
    const group = groups.get(workspace) ?? [];
    group.push(session);
    groups.set(workspace, group);
  }
  return [...groups].map(([dir, sessions]) => ({ daemon, dir, sessions }));
}

function Group({ dir, sessions }: { dir: string; sessions: Session[] }) {
  const daemon = useDaemon();
  const now = useNow(10_000);
  const branch = branchOf(daemon, dir);
  return (
    <section class="group">
      <h2>
        <Text>{daemon.workspaceName(dir)}</Text>
        <span class="meta clip">
          <Text>{[branch, daemons.value.length > 1 && daemon.name.value].filter(Boolean).join(" · ")}</Text>
        </span>
      </h2>
      <div class="list">
        {sessions.map((session) => (
          <SessionRow session={session} now={now} key={session.id} />
        ))}
      </div>
    </section>
  );
}

function branchOf(daemon: Daemon, dir: string): string | undefined {
  return daemon.machine.value?.workspaces.find((workspace) => workspace.dir === dir)?.branch;
}

/** All that the inbox says of a session, on its row, its heading and its cards, and its other names. */
function wordsOf(daemon: Daemon, session: Session): (string | undefined)[] {
  const { title, slug, branch, agent, state, workspace } = session;
  return [
    ...[title, slug, branch, agent, state, stateText(state, true), stateText(state, daemon.live.value)],
    ...[daemon.workspaceName(workspace), branchOf(daemon, workspace), daemon.name.value],
    ...notesOf(daemon, session),
    ...headingsOf(daemon, session),
    errorsText(session),
  ];
}

/** What a row says after the session's state: its waiting prompts, and what it is doing. */
function notesOf(daemon: Daemon, session: Session): string[] {
  const own = daemon.outbox.entries.value.filter((entry) => sessionOf(entry) === session.id);
  const tallies = [
    [own.filter(({ state }) => state === "refused").length, "refused"],
    [own.filter(({ state }) => state === "sending").length, "unsent"],
    [session.queue.length, session.queue.some(({ paused }) => paused) ? "paused" : "queued"],
  ] as const;
  const { approvals, failure, activity, last_turn, limit } = session;
  const waitsForReset = limit?.awaited && limit.resets && `Goes on at ${moment(limit.resets)}`;
  const doing =
    approvals[0]?.summary ||
    waitsForReset ||
    (failure?.error ?? failure)?.message ||
    activity ||
    excerpt(last_turn?.text ?? "");
  const place = session.desk ? "at the desk" : isolationOf(session);
  const pull = session.pull_request?.summary ?? "";
  return [place, ...tallies.flatMap(([n, what]) => (n > 0 ? `${n} ${what}` : [])), pull, doing].filter(Boolean);
}

function SessionRow({ session, now }: { session: Session; now: number }) {
  const daemon = useDaemon();
  const { approvals, agent, changes } = session;
  const age = now - Date.parse(session.since);
  return (
    <a
      class="row session-row"
      href={pathTo(daemon, "session", session.id)}
      aria-current={"session" in route.value && route.value.session === session.id ? "page" : undefined}
    >
      <div class="row-text">
        <div class="row-head">
          <h3 class="clip">
            {daemon.read.lacks(session) && <span class="unread" role="img" aria-label="Unread" />}
            <Text>{session.title || session.slug}</Text>
          </h3>
          <span class="meta clip agent">
            <Text>{agent}</Text>
          </span>
        </div>
        <p class="meta clip">
          <StateLabel state={session.state} desk={session.desk} />
          <ErrorCount session={session} />
          {notesOf(daemon, session).map((note, i) => (
            <Fragment key={i}>
              {" · "}
              <Text>{note}</Text>
            </Fragment>
          ))}
        </p>
      </div>
      <div class="row-end">
        {approvals.length > 0 ? (
          <span class="badge" role="img" aria-label={count(approvals.length, "open approval")}>
            {approvals.length}
          </span>
        ) : (
          <span class="meta">{age < 60_000 ? "now" : span(age)}</span>
        )}
        {changes && <Counts {...changes} />}
      </div>
    </a>
  );
}
