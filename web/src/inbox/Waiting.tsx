import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { ApprovalCard } from "../approval/ApprovalCard";
import { DaemonContext, daemons, useDaemon } from "../base/daemons";
import { route } from "../base/navigation";
import { pathTo } from "../base/routes";
import type { Daemon } from "../client/daemon";
import { sessionOf } from "../client/outbox";
import { UnsentAnswers } from "../composer/Leftovers";
import { Unsent } from "../composer/Unsent";
import type { Session } from "../protocol.gen";
import { LimitCard } from "../sessions/LimitCard";
import { SetupFailed } from "../sessions/SetupFailed";
import { ParkedCard } from "../sessions/Unfinished";
import { Icon } from "../ui/Icon";
import { Text } from "../ui/Text";
import type { Matter } from "./matters";
import { Dismiss, FailureCard, ReviewCard } from "./NewsCards";
import { OrphanedDrafts } from "./OrphanedDrafts";

/** The cards of a check and of a pull request are fetched apart. Until they have come, the plain one stands in. */
export type LazyCard = (matter: Matter, source: VNode) => VNode | undefined;

interface Props {
  machines: readonly Daemon[];
  matters: Matter[];
  lazyCard: LazyCard;
}

/** All that needs a person, answerable in place. */
export function Waiting({ machines, matters, lazyCard }: Props) {
  useEffect(() => {
    document.title = matters.length > 0 ? `(${matters.length}) rcd` : "rcd";
    return () => {
      document.title = "rcd";
    };
  }, [matters.length]);
  const open = route.value.screen === "session" ? route.value.session : undefined;
  // The other pane already shows the approvals of the session that is open in it.
  const shown = matters.filter(({ kind, session }) => !(kind === "approval" && session.id === open));
  const calm =
    matters.length === 0 &&
    machines.every(({ live }) => live.value) &&
    machines.some(({ sessions }) => sessions.value.size > 0);
  return (
    <>
      {machines.map((daemon) => (
        <DaemonContext.Provider value={daemon} key={daemon}>
          <Strays />
          <UnsentAnswers />
          <OrphanedDrafts />
        </DaemonContext.Provider>
      ))}
      {shown.map((matter) => (
        <DaemonContext.Provider value={matter.daemon} key={matter.key}>
          <MatterCard matter={matter} lazyCard={lazyCard} />
        </DaemonContext.Provider>
      ))}
      {calm && (
        <p class="calm">
          <Icon name="check" />
          Nothing needs you
        </p>
      )}
    </>
  );
}

function MatterCard({ matter, lazyCard }: { matter: Matter; lazyCard: LazyCard }) {
  const { session } = matter;
  const source = <Source session={session} />;
  switch (matter.kind) {
    case "approval":
      return <ApprovalCard approval={matter.approval} source={source} />;
    case "parked":
      return (
        <ParkedCard session={session} source={source}>
          <Dismiss session={session} />
        </ParkedCard>
      );
    case "setup":
      return <SetupFailed session={session} source={source} />;
    case "limit":
      return (
        <LimitCard session={session} limit={session.limit ?? {}} source={source}>
          <Dismiss session={session} />
        </LimitCard>
      );
    case "failure":
      return <FailureCard session={session} source={source} />;
    case "check":
    case "pull":
      return lazyCard(matter, source) ?? <ReviewCard session={session} source={source} />;
    case "review":
      return <ReviewCard session={session} source={source} />;
  }
}

/** Says whose card it is, and leads to the session. */
function Source({ session }: { session: Session }) {
  const daemon = useDaemon();
  const place = [daemon.workspaceName(session.workspace), daemons.value.length > 1 && daemon.name.value];
  return (
    <a class="source" href={pathTo(daemon, "session", session.id)}>
      <span class="clip">
        <Text>{session.title || session.slug}</Text>
      </span>
      <span class="meta clip">
        <Text>{place.filter(Boolean).join(" · ")}</Text>
      </span>
      <Icon name="forward" />
    </a>
  );
}

/** The outbox's entries that belong to no card or row on screen, which would otherwise go unseen. */
function Strays() {
  const daemon = useDaemon();
  const sessions = daemon.sessions.value;
  const unsent = daemon.outbox.entries.value.filter(
    (entry) =>
      (entry.state === "refused" && entry.op === "approval.decide") ||
      (entry.state !== "delivered" && !sessions.has(sessionOf(entry) ?? "")),
  );
  return (
    <>
      {unsent.length > 0 && daemons.value.length > 1 && (
        <p class="meta">
          For <Text>{daemon.name.value}</Text>
        </p>
      )}
      {unsent.map((entry) => (
        <Unsent entry={entry} key={entry.id} />
      ))}
    </>
  );
}
