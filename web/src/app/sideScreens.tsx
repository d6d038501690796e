// The screens that neither the inbox nor a conversation needs. They are fetched later, to keep the first load small.
import type { VNode } from "preact";
import type { ScreenRoute } from "../base/routes";
import type { Daemon } from "../client/daemon";
import { FolderScreen } from "../files/FolderScreen";
import { ViewerScreen } from "../files/ViewerScreen";
import { CheckCard } from "../frame/CheckViews";
import { Hits } from "../inbox/Hits";
import type { Matter } from "../inbox/matters";
import { Dismiss } from "../inbox/NewsCards";
import { PullCard } from "../inbox/PullCard";
import { AlertsScreen } from "../machines/AlertsScreen";
import { DevicesScreen } from "../machines/DevicesScreen";
import { DoctorScreen } from "../machines/DoctorScreen";
import { InstallScreen } from "../machines/InstallScreen";
import { MachinesScreen } from "../machines/MachinesScreen";
import { MoveOffer } from "../machines/MoveOffer";
import { NotificationsScreen } from "../notify/NotificationsScreen";
import { Changes } from "../review/Changes";
import { CheckpointsScreen } from "../review/CheckpointsScreen";
import { TrashScreen } from "../review/TrashScreen";
import { DecisionsScreen } from "../rules/DecisionsScreen";
import { RulesScreen } from "../rules/RulesScreen";
import { ForkScreen } from "../sessions/ForkScreen";
import { ImportScreen } from "../sessions/ImportScreen";
import { PageScreen } from "../sessions/PageScreen";
import { PullScreen } from "../sessions/PullScreen";
import { RepositoriesScreen } from "../sessions/RepositoriesScreen";
import { SchedulesScreen } from "../sessions/SchedulesScreen";
import { SetupScreen } from "../sessions/SetupScreen";
import { TriesScreen } from "../sessions/TriesScreen";
import { LoginScreen } from "../terminal/LoginScreen";
import { TerminalScreen } from "../terminal/TerminalScreen";

export type SideRoute = Exclude<ScreenRoute, { screen: "new" | "session" }>;

export const hitsOn = (machines: readonly Daemon[]) => <Hits machines={machines} />;

export const machinesScreen = () => <MachinesScreen />;

export const moveOffer = () => <MoveOffer dismissible />;

export function lazyCard({ kind, session }: Matter, source: VNode): VNode | undefined {
  const { check, pull_request: pull } = session;
  if (kind === "pull") return pull && <PullCard session={session} pull={pull} source={source} />;
  return (
    check && (
      <CheckCard session={session} check={check} source={source}>
        <Dismiss session={session} />
      </CheckCard>
    )
  );
}

export const installScreen = (links: readonly string[]) => <InstallScreen links={links} />;

/** The return type makes the compiler refuse a route of the table that has no screen. */
export function screenAt(open: SideRoute): VNode {
  switch (open.screen) {
    case "alerts":
      return <AlertsScreen />;
    case "devices":
      return <DevicesScreen />;
    case "doctor":
      return <DoctorScreen />;
    case "notifications":
      return <NotificationsScreen />;
    case "import":
      return <ImportScreen dir={open.dir} />;
    case "setup":
      return <SetupScreen dir={open.dir} key={open.dir} />;
    case "repositories":
      return <RepositoriesScreen />;
    case "rules":
      return <RulesScreen />;
    case "decisions":
      return <DecisionsScreen session={open.session} key={open.session} />;
    case "schedules":
      return <SchedulesScreen />;
    case "fork":
      return <ForkScreen id={open.session} goOn={open.why === "limit"} key={open.session} />;
    case "tries":
      return <TriesScreen id={open.session} key={open.session} />;
    case "pull":
      return <PullScreen id={open.session} key={open.session} />;
    case "trash":
      return <TrashScreen />;
    case "checkpoints":
      return <CheckpointsScreen session={open.session} />;
    case "terminal":
      return <TerminalScreen session={open.session} shell={open.shell} key={open.shell} />;
    case "login":
      return <LoginScreen session={open.session} shell={open.shell} key={open.shell} />;
    case "page": {
      const { session, port, path = "/" } = open;
      return <PageScreen session={session} port={Number(port)} path={path} key={`${session} ${port} ${path}`} />;
    }
    case "files":
      return <FolderScreen {...open} key={`${open.session} ${open.path}`} />;
    case "file": {
      const { session, path, line } = open;
      return <ViewerScreen session={session} path={path} line={lineOf(line)} key={`${session} ${path} ${line}`} />;
    }
    case "changes": {
      const { session, checkpoint, path, line } = open;
      const place = { session, checkpoint: Number(checkpoint) || 0, path, line: lineOf(line) };
      return <Changes {...place} key={`${session} ${checkpoint}`} />;
    }
  }
}

function lineOf(argument = ""): number | undefined {
  return /^[1-9]\d{0,14}$/.test(argument) ? Number(argument) : undefined;
}
