import { useState } from "preact/hooks";
import { change } from "../base/change";
import { useDaemon } from "../base/daemons";
import { homePath, pathTo } from "../base/routes";
import { offersTerminals, openTerminal } from "../base/terminals";
import { draftOf } from "../client/drafts";
import { usageFacts } from "../content/usage";
import type { Session } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Facts } from "../ui/Facts";
import { TextField } from "../ui/fields";
import { useAction } from "../ui/hooks";
import { Confirm, FormSheet, Sheet } from "../ui/Sheet";
import { useTyped } from "../ui/useTyped";
import { TabShots } from "./TabShots";

interface Props {
  session: Session;
  onClose: () => void;
}

export function SessionMenu({ session, onClose, onReach }: Props & { onReach: () => void }) {
  const daemon = useDaemon();
  const { client } = daemon;
  const action = useAction();
  const [renaming, setRenaming] = useState(false);
  const [doubtful, setDoubtful] = useState<{ title: string; run: () => Promise<unknown> } | null>(null);
  if (renaming) return <Rename session={session} onClose={onClose} />;
  if (doubtful) {
    return (
      <Confirm {...doubtful} action="End them" onClose={onClose}>
        Its terminals and commands end too, with every program in them and whatever is not saved there.
      </Confirm>
    );
  }

  const running = session.state !== "stopped" && session.state !== "failed";
  const args = { session: session.id };
  const hasTries = session.family || [...daemon.sessions.value.values()].some(({ family }) => family === session.id);
  const end = (title: string, run: () => Promise<unknown>) =>
    session.shells?.length || session.execs ? setDoubtful({ title, run }) : action.run(run);
  const toggle = () =>
    running
      ? end("Stop the agent?", () => client.call("session.stop", args).then(onClose))
      : action.run(() => client.call("session.resume", args).then(onClose));
  const remove = () => end("Move to trash?", () => change(daemon, "session.remove", args, homePath));
  const terminal = () => action.run(() => openTerminal(daemon, session.id));
  return (
    <Sheet title={session.title || session.slug} onClose={onClose}>
      <Facts
        facts={{
          Agent: session.agent,
          Model: session.model,
          Branch: session.branch,
          Folder: session.dir,
          Sandbox: session.sandboxed ? "The agent’s own, for its commands only" : undefined,
          ...usageFacts(session),
          "At the desk": deskCommand(session),
        }}
      />
      <TabShots session={session.id} onTaken={onClose} />
      <Callout level="error" trouble={action.trouble} />
      <div class="list">
        {client.can("files.list") && (
          <a class="row" href={pathTo(daemon, "files", session.id)}>
            Files
          </a>
        )}
        {session.confined && (
          <button type="button" class="row" onClick={onReach}>
            What it may reach
          </button>
        )}
        {offersTerminals(daemon) && (
          <button type="button" class="row" disabled={action.busy} onClick={terminal}>
            {session.shells?.length ? "New terminal" : "Terminal"}
          </button>
        )}
        <button type="button" class="row" onClick={() => setRenaming(true)}>
          Rename
        </button>
        {client.can("session.fork") && (
          <a class="row" href={pathTo(daemon, "fork", session.id)}>
            Fork
          </a>
        )}
        {hasTries && (
          <a class="row" href={pathTo(daemon, "tries", session.id)}>
            Compare tries
          </a>
        )}
        {client.can("audit") && (
          <a class="row" href={pathTo(daemon, "decisions", session.id)}>
            Decisions
          </a>
        )}
        <button type="button" class="row" disabled={action.busy} onClick={toggle}>
          {running ? "Stop the agent" : "Resume the agent"}
        </button>
        {client.can("session.remove") && (
          <button type="button" class="row danger" disabled={action.busy} onClick={remove}>
            Move to trash
          </button>
        )}
      </div>
    </Sheet>
  );
}

function deskCommand({ desk, capabilities, slug }: Session): string | undefined {
  if (desk) return `rcd attach ${slug}`;
  return capabilities?.includes("handoff") ? `rcd handoff ${slug}` : undefined;
}

function Rename({ session, onClose }: Props) {
  const daemon = useDaemon();
  const { client } = daemon;
  const [typed, setTitle] = useTyped<string | null>(daemon.key(draftOf(session.id, "title")), null);
  const title = typed ?? session.title;
  return (
    <FormSheet
      title="Rename session"
      action="Save"
      disabled={!title.trim()}
      run={() => client.call("session.rename", { session: session.id, title }).then(() => setTitle(null))}
      onClose={onClose}
    >
      <div class="list">
        <TextField focused label="Title" value={title} onChange={setTitle} />
      </div>
    </FormSheet>
  );
}
