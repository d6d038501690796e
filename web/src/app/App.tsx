import { useErrorBoundary } from "preact/hooks";
import { DaemonContext, daemons, useDaemon } from "../base/daemons";
import { route } from "../base/navigation";
import { pairing } from "../base/pairing";
import { homePath, type Route } from "../base/routes";
import { wide } from "../base/viewport";
import { troubleOf } from "../client/trouble";
import { Screen } from "../frame/Screen";
import { HomeScreen } from "../inbox/HomeScreen";
import { Callout } from "../ui/Callout";
import { lazy } from "../ui/lazy";
import { shortcuts } from "./shortcuts";
import type { SideRoute } from "./sideScreens";
import { Pairing, Refused, Splash, Welcome } from "./Welcome";

export function App() {
  const [crash] = useErrorBoundary();
  if (crash) return <Crashed crash={crash} />;
  if (pairing.value) return <Pairing attempt={pairing.value} />;

  const open = route.value;
  const all = daemons.value;
  const named = all.find(({ paired }) => paired.id === open.machine);
  const needsMachine = open.machine !== undefined && open.screen !== "machine";
  if (all.length === 0 || (needsMachine && !named)) return <Welcome keyLost={needsMachine} />;

  const subject = named ?? (all.length === 1 ? all[0] : undefined);
  const refusal = subject?.refusal.value;
  if (subject && refusal) return <Refused daemon={subject} error={refusal} />;

  const inner = named && screenAt(open);
  const screen = inner ? (
    <DaemonContext.Provider value={named} key={named}>
      {inner}
    </DaemonContext.Provider>
  ) : (
    commonScreenAt(open)
  );
  return (
    <div class="panes">
      {(wide.value || !screen) && (
        <HomeScreen
          hitsOn={(machines) => sideScreens()?.hitsOn(machines)}
          moveOffer={() => sideScreens()?.moveOffer()}
          lazyCard={(matter, source) => sideScreens()?.lazyCard(matter, source)}
        />
      )}
      {screen || (wide.value && <Shortcuts />)}
    </div>
  );
}

export const conversation = lazy(() => import("./promptScreens"));
export const sideScreens = lazy(() => import("./sideScreens"));

/** The screens that belong to no one machine. */
function commonScreenAt(open: Route) {
  if (open.screen !== "install" && open.screen !== "machines") return null;
  const connected = daemons.value.some(({ client }) => client.ready.value);
  const screen = open.screen === "install" ? sideScreens()?.installScreen(open.links) : sideScreens()?.machinesScreen();
  return screen ?? <Unloaded connected={connected} />;
}

function screenAt(open: Route) {
  switch (open.screen) {
    case "install":
    case "inbox":
    case "machines":
    case "machine":
    case "unknown":
      return null;
    case "new":
      return <NewSession />;
    case "session":
      return <Conversation session={open.session} />;
    default:
      return <SideScreen open={open} />;
  }
}

// The code of these is fetched apart. Reading the link's state has that tried again when the link comes back.

function NewSession() {
  const connected = useDaemon().client.ready.value;
  const Loaded = conversation()?.NewSessionScreen;
  return Loaded ? <Loaded /> : <Unloaded connected={connected} />;
}

function Conversation({ session }: { session: string }) {
  const connected = useDaemon().client.ready.value;
  const Loaded = conversation()?.SessionScreen;
  return Loaded ? <Loaded id={session} key={session} /> : <Unloaded connected={connected} />;
}

function SideScreen({ open }: { open: SideRoute }) {
  const connected = useDaemon().client.ready.value;
  return sideScreens()?.screenAt(open) ?? <Unloaded connected={connected} />;
}

function Unloaded({ connected }: { connected: boolean }) {
  return (
    <Screen title={connected ? "Loading…" : "Not loaded"} back={homePath}>
      <main class="loading">{connected ? "If this lasts, reload the page." : "This loads when the link is back."}</main>
    </Screen>
  );
}

function Shortcuts() {
  return (
    <main class="screen shortcuts">
      <h2>Choose a session, or start one</h2>
      <dl>
        {shortcuts.map(({ key, does }) => (
          <div key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{does}</dd>
          </div>
        ))}
      </dl>
    </main>
  );
}

function Crashed({ crash }: { crash: unknown }) {
  return (
    <Splash title="The app hit an error">
      <Callout level="error" trouble={{ ...troubleOf(crash), remedy: "Your agents and unsent messages are safe." }} />
      <a class="button primary" href="./">
        Start again
      </a>
    </Splash>
  );
}
