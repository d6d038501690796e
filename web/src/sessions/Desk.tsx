// What is shown of a session whose agent runs as its own terminal program.
import { agentScreen } from "../base/agentScreen";
import { useDaemon } from "../base/daemons";
import { offersTerminals, pathToShell } from "../base/terminals";
import type { Desk, Session } from "../protocol.gen";
import { Text } from "../ui/Text";

export function DeskBar({ session, desk }: { session: Session; desk: Desk }) {
  const daemon = useDaemon();
  return (
    <nav class="terminals desk" aria-label="The desk">
      <span class="meta clip">At the desk{daemon.live.value && presenceOf(desk, session)}</span>
      {offersTerminals(daemon) && (
        <a class="link" href={pathToShell(daemon, session.id, { id: agentScreen })}>
          Agent's screen
        </a>
      )}
    </nav>
  );
}

function presenceOf({ attached, typing, obstacle, screen_only }: Desk, { state }: Session): string {
  if (typing) return " · in use";
  if (state === "idle" && obstacle && !screen_only) return " · waits on its screen";
  return attached ? "" : " · terminal closed";
}

/** Takes the place of the composer. */
export function ScreenOnly({ session }: { session: Session }) {
  const where = offersTerminals(useDaemon()) ? "on its screen" : "at the desk, since terminals are off";
  return (
    <p class="dock meta">
      rcd cannot follow this run of <Text>{session.agent}</Text>. Prompt it and answer it {where}. Its changes are under
      Changes.
    </p>
  );
}
