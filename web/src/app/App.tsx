import { useErrorBoundary } from "preact/hooks";
import { troubleOf } from "../client/trouble";
import { DevicesScreen } from "../devices/DevicesScreen";
import { Changes } from "../review/Changes";
import { CheckpointsScreen } from "../review/CheckpointsScreen";
import { TrashScreen } from "../review/TrashScreen";
import { HomeScreen } from "../sessions/HomeScreen";
import { NewSessionScreen } from "../sessions/NewSessionScreen";
import { SessionScreen } from "../sessions/SessionScreen";
import { Callout } from "../ui/Callout";
import { DaemonContext, daemons } from "./daemons";
import { pairing } from "./pairing";
import { route } from "./route";
import { Pairing, Refused, Splash, Welcome } from "./Welcome";

export function App() {
  const [crash] = useErrorBoundary();
  if (crash) return <Crashed crash={crash} />;
  if (pairing.value) return <Pairing attempt={pairing.value} />;

  const [machine, ...path] = route.value;
  const named = daemons.value.find(({ paired }) => paired.id === machine);
  const daemon = named ?? daemons.value[0];
  if (!daemon) return <Welcome />;

  const link = daemon.client.link.value;
  return (
    <DaemonContext.Provider value={daemon} key={daemon}>
      {link.kind === "refused" ? <Refused error={link.error} /> : screenAt(named ? path : [])}
    </DaemonContext.Provider>
  );
}

function screenAt([screen, session, ...rest]: string[]) {
  if (screen === "new") return <NewSessionScreen />;
  if (screen === "devices") return <DevicesScreen />;
  if (screen === "session" && session) return <SessionScreen id={session} key={session} />;
  if (screen === "changes" && session) {
    const [checkpoint, path] = rest;
    return (
      <Changes session={session} checkpoint={Number(checkpoint) || 0} path={path} key={`${session} ${checkpoint}`} />
    );
  }
  if (screen === "checkpoints" && session) return <CheckpointsScreen session={session} />;
  if (screen === "trash") return <TrashScreen />;
  return <HomeScreen />;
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
