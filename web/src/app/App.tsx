import { useErrorBoundary } from "preact/hooks";
import { troubleOf } from "../client/trouble";
import { HomeScreen } from "../inbox/HomeScreen";
import { MachinesScreen } from "../machines/MachinesScreen";
import { NewSessionScreen } from "../sessions/NewSessionScreen";
import { SessionScreen } from "../sessions/SessionScreen";
import { Callout } from "../ui/Callout";
import { lazy } from "../ui/lazy";
import { DaemonContext, daemons } from "./daemons";
import { pairing } from "./pairing";
import { homePath, route } from "./route";
import { Screen } from "./Screen";
import { shortcuts } from "./shortcuts";
import { wide } from "./viewport";
import { Pairing, Refused, Splash, Welcome } from "./Welcome";

export function App() {
  const [crash] = useErrorBoundary();
  if (crash) return <Crashed crash={crash} />;
  if (pairing.value) return <Pairing attempt={pairing.value} />;

  const [first, ...path] = route.value;
  const all = daemons.value;
  const named = all.find(({ paired }) => paired.id === first);
  if (all.length === 0 || (path.length > 0 && !named)) return <Welcome keyLost={path.length > 0} />;

  const subject = named ?? (all.length === 1 ? all[0] : undefined);
  const refusal = subject?.refusal.value;
  if (subject && refusal) return <Refused daemon={subject} error={refusal} />;

  const inner = named && screenAt(path);
  const screen = inner ? (
    <DaemonContext.Provider value={named} key={named}>
      {inner}
    </DaemonContext.Provider>
  ) : (
    first === "machines" && <MachinesScreen />
  );
  return (
    <div class="panes">
      {(wide.value || !screen) && <HomeScreen />}
      {screen || (wide.value && <Shortcuts />)}
    </div>
  );
}

export const sideScreens = lazy(() => import("./sideScreens"));

function screenAt(path: string[]) {
  const [screen, session] = path;
  if (!screen) return null;
  if (screen === "new") return <NewSessionScreen />;
  if (screen === "session" && session) return <SessionScreen id={session} key={session} />;
  const fetched = sideScreens();
  if (fetched) return fetched.screenAt(path);
  return (
    <Screen title="Loading…" back={homePath}>
      <main class="loading">If this lasts, check the connection and reload.</main>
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
