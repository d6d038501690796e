// The screens that the inbox and a conversation can do without. They are fetched apart.
import { DevicesScreen } from "../machines/DevicesScreen";
import { NotificationsScreen } from "../notify/NotificationsScreen";
import { Changes } from "../review/Changes";
import { CheckpointsScreen } from "../review/CheckpointsScreen";
import { TrashScreen } from "../review/TrashScreen";
import { DecisionsScreen } from "../rules/DecisionsScreen";
import { RulesScreen } from "../rules/RulesScreen";
import { ImportScreen } from "../sessions/ImportScreen";

export function screenAt([screen, ...args]: string[]) {
  const [session, ...rest] = args;
  if (screen === "devices") return <DevicesScreen />;
  if (screen === "notifications") return <NotificationsScreen />;
  if (screen === "import" && args[0]) return <ImportScreen dir={args[0]} />;
  if (screen === "rules") return <RulesScreen />;
  if (screen === "decisions" && session) return <DecisionsScreen session={session} key={session} />;
  if (screen === "trash") return <TrashScreen />;
  if (screen === "checkpoints" && session) return <CheckpointsScreen session={session} />;
  if (screen === "changes" && session) {
    const [checkpoint, path] = rest;
    return (
      <Changes session={session} checkpoint={Number(checkpoint) || 0} path={path} key={`${session} ${checkpoint}`} />
    );
  }
  return null;
}
