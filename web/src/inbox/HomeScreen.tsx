import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { DaemonContext, daemons } from "../base/daemons";
import { route } from "../base/navigation";
import { machinesPath, pathTo } from "../base/routes";
import { wide } from "../base/viewport";
import type { Daemon } from "../client/daemon";
import { Banners } from "../frame/Banners";
import { ChangeOutcome } from "../frame/ChangeOutcome";
import { LinkLabel } from "../machines/LinkLabel";
import { lastMachine } from "../sessions/lastMachine";
import { Empty } from "../ui/Empty";
import { count } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Text } from "../ui/Text";
import { AlertBanner } from "./AlertBanner";
import { Finder } from "./Finder";
import { mattersOf } from "./matters";
import { NotifyInvitation } from "./NotifyInvitation";
import { DismissedNotices, Problems } from "./Problems";
import { query } from "./query";
import { SessionList } from "./SessionList";
import { type LazyCard, Waiting } from "./Waiting";

let scrolledTo = 0;

interface Props {
  /** The hits in the machines' transcripts. Their code is fetched apart, and there are none until it has come. */
  hitsOn(machines: readonly Daemon[]): VNode | undefined;
  /** The offer of a machine's new address, which is fetched apart too. */
  moveOffer(): VNode | undefined;
  lazyCard: LazyCard;
}

/** The first screen: what waits on a person, then every session, across machines. */
export function HomeScreen({ hitsOn, moveOffer, lazyCard }: Props) {
  const all = daemons.value;
  const known = all.filter(({ machine, refusal }) => machine.value && !refusal.value);
  const target = lastMachine(known);
  const empty = known.every(({ sessions, older }) => sessions.value.size === 0 && !older.value);
  const admitted = all.filter(({ refusal }) => !refusal.value);
  const matters = mattersOf(admitted);
  const searching = !empty && query.value !== "";
  const cards = useRef<HTMLDivElement>(null);
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => scroller.current?.scrollTo(0, scrolledTo), []);
  const remember = () => {
    scrolledTo = scroller.current?.scrollTop ?? 0;
  };

  return (
    <section class="screen home" role={wide.value ? "complementary" : "main"} aria-label="Inbox">
      <header class="top">
        <div class="bar">
          <div class="bar-title">
            <h1>Inbox</h1>
            <div class="bar-subtitle" role="status">
              <LinkLabel of={all} /> ·{" "}
              <Text>{all.length === 1 && all[0] ? all[0].name.value : count(all.length, "machine")}</Text>
            </div>
          </div>
          <a class="icon-button" href={machinesPath} aria-label="Machines">
            <Icon name="machine" />
          </a>
        </div>
        {!empty && <Finder waiting={matters.length} scroller={scroller} cards={cards} />}
        <div class="banners">
          {all.map((daemon) => (
            <DaemonContext.Provider value={daemon} key={daemon}>
              <Banners />
              <AlertBanner />
              {hasOtherAddress(daemon) && moveOffer()}
            </DaemonContext.Provider>
          ))}
          {route.value.screen === "inbox" && <ChangeOutcome />}
          <Problems machines={admitted} errors />
          <Problems machines={admitted} errors={false} />
        </div>
      </header>
      <div class="scroll" ref={scroller} onScroll={remember}>
        <div class="column">
          <div class="cards" ref={cards} hidden={searching}>
            <Waiting machines={admitted} matters={matters} lazyCard={lazyCard} />
          </div>
          {!empty && <SessionList machines={known} />}
          {searching && (hitsOn(known) ?? <p class="muted centered">The transcripts are not searched yet.</p>)}
          {!searching && <DismissedNotices machines={all} />}
          {!empty && !searching && target && (
            <DaemonContext.Provider value={target} key={target}>
              <NotifyInvitation />
            </DaemonContext.Provider>
          )}
          {empty && known.some(({ live }) => live.value) && (
            <Empty title="No sessions yet">Start one, and say what you want done.</Empty>
          )}
        </div>
      </div>
      {target && (
        <footer class="dock">
          <a class="button primary new-session" href={pathTo(target, "new")}>
            <Icon name="plus" />
            New session
          </a>
        </footer>
      )}
    </section>
  );
}

/** Only then is the code of the offer fetched. */
function hasOtherAddress({ machine, paired }: Daemon): boolean {
  return (machine.value?.bridge.addresses?.[0]?.url ?? paired.relay) !== paired.relay;
}
