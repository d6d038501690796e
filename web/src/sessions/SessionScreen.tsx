import { useMemo, useState } from "preact/hooks";
import { ApprovalCard } from "../approval/ApprovalCard";
import { useDaemon } from "../base/daemons";
import { route } from "../base/navigation";
import { homePath, pathTo } from "../base/routes";
import { sought } from "../base/sought";
import { type Entry, sessionOf } from "../client/outbox";
import { Transcript } from "../client/transcript";
import { about } from "../client/trouble";
import { Composer } from "../composer/Composer";
import { useDraft } from "../composer/draft";
import { Leftovers } from "../composer/Leftovers";
import { Unsent } from "../composer/Unsent";
import { usePathLinks } from "../content/PathLink";
import { CheckCard } from "../frame/CheckViews";
import { checkNeedsYou } from "../frame/checks";
import { Screen } from "../frame/Screen";
import type { Approval, Failure, Session } from "../protocol.gen";
import { TranscriptView } from "../transcript/TranscriptView";
import { Callout } from "../ui/Callout";
import { Empty } from "../ui/Empty";
import { useMark } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Printed } from "../ui/Output";
import { PathLinks, Text } from "../ui/Text";
import { ConfinementSheet, RefusedHosts } from "./Confinement";
import { DeskBar, ScreenOnly } from "./Desk";
import { ErrorCount } from "./ErrorCount";
import { LimitCard } from "./LimitCard";
import { useModelTrial } from "./lastModel";
import { PullBar } from "./PullBar";
import { Queued } from "./Queued";
import { Servers } from "./Servers";
import { SessionMenu } from "./SessionMenu";
import { SetupFailed } from "./SetupFailed";
import { isolationOf, StateLabel } from "./StateLabel";
import { Terminals } from "./Terminals";
import { canLogIn, canRetry, isParked, ParkedCard, RetryChoices } from "./Unfinished";
import { useGone } from "./useGone";

export function SessionScreen({ id }: { id: string }) {
  const daemon = useDaemon();
  const session = daemon.sessions.value.get(id);
  const gone = useGone(id);
  if (!gone) return <Conversation id={id} session={session} />;
  return (
    <Screen title="Session" back={homePath}>
      <main>
        <Empty title="This session is gone">
          Anything that you had typed for it is in the inbox. If it was removed, it may be{" "}
          <a class="link" href={pathTo(daemon, "trash")}>
            in the trash
          </a>
        </Empty>
      </main>
    </Screen>
  );
}

/** Session is undefined after a reload with no connection, when the outbox and the composer still work. */
function Conversation({ id, session }: { id: string; session?: Session }) {
  const daemon = useDaemon();
  const draft = useDraft(id);
  const [sheet, setSheet] = useState<"menu" | "reach">();
  const closeSheet = () => setSheet(undefined);
  const openReach = () => setSheet("reach");
  const [sent, setSent] = useState(0);
  useMark(daemon.read, session);
  useModelTrial(session);
  const place = route.value.screen === "session" ? route.value : undefined;
  const at = Number(place?.at) || undefined;
  const tapped = sought.value;
  const hit = (at ? tapped?.pos === at : tapped?.item === place?.approval) ? tapped : undefined;
  // Each tap on a hit opens the transcript afresh, since the reader may have paged far from it.
  const transcript = useMemo(
    () => (at || hit ? new Transcript(daemon.client, id, at) : daemon.transcript(id)),
    [at, hit],
  );

  // During a turn a prompt waits for that, whatever else is in its way.
  const obstacle = session?.state === "idle" ? session.desk?.obstacle : undefined;
  const onItsCard = (entry: Entry) =>
    entry.op === "approval.decide" &&
    entry.state === "sending" &&
    session?.approvals.some((approval) => approval.id === entry.args.approval);
  const unsent = daemon.outbox.entries.value.filter(
    (entry) => sessionOf(entry) === id && entry.state !== "delivered" && !onItsCard(entry),
  );

  return (
    <Screen
      title={session?.title || session?.slug || "Session"}
      back={homePath}
      subtitle={
        session && (
          <>
            <StateLabel state={session.state} desk={session.desk} />
            <ErrorCount session={session} />
            {isolationOf(session) && ` · ${isolationOf(session)}`} · <Text>{session.agent}</Text>
          </>
        )
      }
      actions={
        session && (
          <>
            {daemon.client.can("review.files") && (
              <a class="icon-button" href={pathTo(daemon, "changes", id, "0")} aria-label="Changes">
                <Icon name="changes" />
              </a>
            )}
            <button type="button" class="icon-button" aria-label="Session menu" onClick={() => setSheet("menu")}>
              <Icon name="more" />
            </button>
          </>
        )
      }
    >
      <main class="fill">
        <SessionWarning id={id} />
        {session && <PullBar session={session} />}
        {session && <Servers session={session} />}
        {session && <RefusedHosts session={session} onOpen={openReach} />}
        <TranscriptView
          transcript={transcript}
          key={transcript}
          hit={hit}
          sent={sent}
          failure={session?.setup === "failed" ? undefined : session?.failure?.message}
        >
          {session && <Present session={session} />}
          {session?.queue.map((prompt) => (
            <div data-item={prompt.id} key={prompt.id}>
              <Queued session={id} prompt={prompt} draft={draft} obstacle={obstacle} />
            </div>
          ))}
          {session && <Leftovers session={session} />}
          {unsent.map((entry) => (
            <Unsent entry={entry} key={entry.id} />
          ))}
        </TranscriptView>
        {session && <Terminals session={session} />}
        {session?.desk && <DeskBar session={session} desk={session.desk} />}
        {session?.desk?.screen_only ? (
          <ScreenOnly session={session} />
        ) : (
          <Composer id={id} session={session} draft={draft} onSent={() => setSent(sent + 1)} />
        )}
      </main>
      {session && sheet === "menu" && <SessionMenu session={session} onClose={closeSheet} onReach={openReach} />}
      {session && sheet === "reach" && <ConfinementSheet session={session} onClose={closeSheet} />}
    </Screen>
  );
}

function SessionWarning({ id }: { id: string }) {
  const { sessionWarnings } = useDaemon();
  const message = sessionWarnings.of(id);
  if (!message) return null;
  return (
    <div class="banners">
      <Callout level="warning" trouble={{ message }} onDismiss={() => sessionWarnings.set(id, undefined)} />
    </div>
  );
}

/** What the session is doing or asking now. */
function Present({ session }: { session: Session }) {
  const daemon = useDaemon();
  const live = daemon.live.value;
  const loggedOut = canLogIn(daemon, session);
  const paths = usePathLinks(session.id);
  const busy = session.state === "working" || session.state === "starting";
  // The approval that a tapped notification names goes last, since the screen opens at the end of the transcript.
  const notified = route.value.screen === "session" ? route.value.approval : undefined;
  const named = (approval: Approval) => Number(approval.id === notified);
  return (
    <>
      {busy && live && (
        <p class="activity meta clip">
          <Text>{session.activity || (session.state === "starting" ? "Starting" : "Working")}</Text>
        </p>
      )}
      {session.state === "waiting" && session.approvals.length === 0 && (
        <Callout level="error" trouble={{ message: session.activity }} />
      )}
      {session.setup === "failed" ? (
        <SetupFailed session={session} />
      ) : (
        session.failure && <Failed session={session.id} failure={session.failure} advised={!loggedOut} />
      )}
      {isParked(session) ? (
        <ParkedCard session={session} />
      ) : (
        (canRetry(session) || loggedOut) && !session.limit?.resets && <RetryChoices session={session} />
      )}
      {!busy && !canRetry(session) && <CheckOutcome session={session} />}
      {session.limit && <LimitCard session={session} limit={session.limit} />}
      {[...session.approvals]
        .sort((a, b) => named(a) - named(b))
        .map((approval) => (
          <div data-item={approval.id} key={approval.id}>
            <PathLinks.Provider value={paths}>
              <ApprovalCard approval={approval} />
            </PathLinks.Provider>
          </div>
        ))}
    </>
  );
}

function CheckOutcome({ session }: { session: Session }) {
  if (!checkNeedsYou(session.check) || session.state === "waiting") return null;
  return <CheckCard session={session} check={session.check} />;
}

/** Without advised, the way on is among the buttons below. */
function Failed({ session, failure, advised }: { session: string; failure: Failure; advised: boolean }) {
  const unadvised = { code: "failed", message: failure.message, remedy: "Send a message to start it again." };
  const trouble = about(session, failure.error ?? unadvised);
  return (
    <section class="stack" aria-label="Failure">
      <Callout level="error" trouble={advised ? trouble : { code: trouble.code, message: trouble.message }} />
      {failure.stderr && <Printed text={failure.stderr.join("\n")} atEnd />}
    </section>
  );
}
