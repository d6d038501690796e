import { useEffect, useRef, useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { wholeText } from "../client/body";
import { type Aside, asidesOf } from "../client/drafts";
import { Disconnected } from "../client/trouble";
import type { Draft } from "../composer/draft";
import { Bubble } from "../content/Bubble";
import { useBody } from "../content/useBody";
import type { Prompt } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { TextArea } from "../ui/fields";
import { useAction } from "../ui/hooks";
import { FormSheet } from "../ui/Sheet";
import { Text } from "../ui/Text";
import { useTyped } from "../ui/useTyped";

interface Props {
  session: string;
  prompt: Prompt;
  draft: Draft;
  /** Why an agent at the desk cannot be given it now. */
  obstacle?: string;
}

/** A prompt that the daemon holds until its turn. */
export function Queued({ session, prompt, draft, obstacle }: Props) {
  const daemon = useDaemon();
  const { client } = daemon;
  const action = useAction();
  const [edited, setEdited] = useTyped<Aside | null>(daemon.key(`${asidesOf(session)}/${prompt.id}`), null);
  /** The text that the daemon has, while the sheet is open. */
  const [original, setOriginal] = useState<string | null>(null);
  const { text, rest } = useBody(prompt.body);
  const args = { session, prompt: prompt.id };
  const files = prompt.attachments;

  const latestText = async () => edited?.text ?? wholeText(client, prompt.body);
  const hold = async (cancel: boolean) => {
    if (client.can("queue.hold")) await client.call("queue.hold", { ...args, cancel });
  };
  // The hold keeps the old text from running if the turn ends meanwhile.
  const edit = async () => {
    await hold(false);
    setOriginal(await wholeText(client, prompt.body));
  };
  const dropEdit = async () => {
    await hold(true);
    setEdited(null);
  };
  const save = async () => {
    await client.call("queue.edit", { ...args, text: edited?.text ?? original ?? "" });
    setEdited(null);
  };
  const close = () => {
    setOriginal(null);
    if (!edited) void action.run(() => hold(true));
  };
  // A tapped notification leaves the sheet without closing it, and the queue must not go on waiting for nothing.
  const untouched = useRef(false);
  untouched.current = original !== null && !edited;
  useEffect(
    () => () => {
      if (untouched.current) hold(true).catch(() => {}); // the prompt has gone, or still says that it is being edited
    },
    [],
  );
  // In both, the browser has the text before the queue loses it, so that a dropped link cannot lose it.
  const moveBack = async () => {
    draft.takeBack(await latestText(), files);
    setEdited(null);
    await client.call("queue.cancel", args);
  };
  const cancel = async () => {
    const kept: Aside = { kind: "edit", text: await latestText(), files };
    setEdited(kept);
    try {
      await client.call("queue.cancel", args);
    } catch (error) {
      if (!(error instanceof Disconnected)) setEdited(edited);
      throw error;
    }
    setEdited({ ...kept, kind: "cancelled" });
  };

  const inEdit = !!edited || prompt.held_for === prompt.id;
  const obstructed = !!obstacle && !prompt.paused && !prompt.held_for;
  const actions = {
    Edit: edit,
    ...(prompt.paused && { "To composer": moveBack }),
    ...(inEdit && { "Drop the edit": dropEdit }),
    ...(!inEdit && !obstructed && { "Send now": () => client.call("queue.now", args) }),
    Cancel: cancel,
  };
  const typed = edited?.text ?? original ?? "";
  return (
    <div class="prompt unsent">
      <Bubble text={text} files={files} />
      {rest}
      <div class="entry-status">
        <span class={prompt.paused || prompt.held_for ? "meta warning" : "meta"}>
          {edited && !action.busy ? "Edit not saved" : statusOf(prompt)}
          {!daemon.isThisDevice(prompt.by.device) && <Text>{` · from ${prompt.by.name}`}</Text>}
        </span>
        <span class="together">
          {Object.entries(actions).map(([name, task]) => (
            <button type="button" class="link" key={name} disabled={action.busy} onClick={() => action.run(task)}>
              {name}
            </button>
          ))}
        </span>
      </div>
      {obstructed && <Callout level="info" trouble={{ message: `This waits, because ${obstacle}.` }} />}
      <Callout level="error" trouble={action.trouble} />
      {original !== null && (
        <FormSheet
          title="Edit the queued message"
          action="Save"
          disabled={!typed.trim() && !files?.length}
          run={save}
          onDone={() => setOriginal(null)}
          onClose={close}
        >
          <TextArea
            focused
            rows={3}
            label="Queued message"
            value={typed}
            onChange={(text) => setEdited(text === original ? null : { kind: "edit", text, files })}
          />
        </FormSheet>
      )}
    </div>
  );
}

function statusOf({ id, paused, held_for }: Prompt): string {
  if (held_for) return held_for === id ? "Being edited" : "Waiting for an edit";
  return paused ? "Paused" : "Queued";
}
