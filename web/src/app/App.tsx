import { useErrorBoundary } from "preact/hooks";
import { troubleOf } from "../client/trouble";
import { HomeScreen } from "../inbox/HomeScreen";
import { DevicesScreen } from "../machines/DevicesScreen";
import { MachinesScreen } from "../machines/MachinesScreen";
import { NotificationsScreen } from "../notify/NotificationsScreen";
import { Changes } from "../review/Changes";
import { CheckpointsScreen } from "../review/CheckpointsScreen";
import { TrashScreen } from "../review/TrashScreen";
import { DecisionsScreen } from "../rules/DecisionsScreen";
import { RulesScreen } from "../rules/RulesScreen";
import { ImportScreen } from "../sessions/ImportScreen";
import { NewSessionScreen } from "../sessions/NewSessionScreen";
import { SessionScreen } from "../sessions/SessionScreen";
import { Callout } from "../ui/Callout";
import { DaemonContext, daemons } from "./daemons";
import { pairing } from "./pairing";
import { route } from "./route";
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

function screenAt([screen, ...args]: string[]) {
  const [session, ...rest] = args;
  if (screen === "new") return <NewSessionScreen />;
  if (screen === "devices") return <DevicesScreen />;
  if (screen === "notifications") return <NotificationsScreen />;
  if (screen === "import" && args[0]) return <ImportScreen dir={args[0]} />;
  if (screen === "rules") return <RulesScreen />;
  if (screen === "decisions" && session) return <DecisionsScreen session={session} key={session} />;
  if (screen === "trash") return <TrashScreen />;
  if (screen === "session" && session) return <SessionScreen id={session} key={session} />;
  if (screen === "checkpoints" && session) return <CheckpointsScreen session={session} />;
  if (screen === "changes" && session) {
    const [checkpoint, path] = rest;
    return (
      <Changes session={session} checkpoint={Number(checkpoint) || 0} path={path} key={`${session} ${checkpoint}`} />
    );
  }
  return null;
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
