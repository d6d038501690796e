// A session's model and permission mode.
import { useId, useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import type { Choice, Session, SetArgs } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Pending } from "../ui/Empty";
import { Pick } from "../ui/fields";
import { useAction, useQuery } from "../ui/hooks";
import { Sheet } from "../ui/Sheet";
import { Text } from "../ui/Text";

/** Says what is in force, and opens the choices if the agent has any. */
export function SettingsButton({ session }: { session: Session }) {
  const [open, setOpen] = useState(false);
  const { model, permission_mode, unguarded, capabilities = [] } = session;
  const modeName = useModeNames(session);
  // rcd allows all that a confined agent asks for, so a mode named Ask would promise what does not happen.
  const unasked = session.confined && permission_mode !== "plan" && "No approvals";
  const mode = unguarded ? "Skips approvals" : unasked || (modeName(permission_mode) ?? permission_mode);
  const label = [mode, model].filter(Boolean).join(" · ");
  const settable = capabilities.includes("set_model") || capabilities.includes("set_mode");
  const look = unguarded ? "chip warning" : "chip";
  const words = (
    <>
      <span class="unseen">Mode and model: </span>
      <span class="clip">
        <Text>{label || "Default"}</Text>
      </span>
    </>
  );
  // At the desk they are chosen on the agent's own screen, and only shown here.
  if (!settable) return session.desk && label ? <span class={look}>{words}</span> : null;
  return (
    <>
      <button type="button" class={look} onClick={() => setOpen(true)}>
        {words}
      </button>
      {open && <Settings session={session} onClose={() => setOpen(false)} />}
    </>
  );
}

/** Gives a mode the name that it has in New session, if it has one there. */
function useModeNames({ agent }: Session): (mode?: string) => string | undefined {
  const modes = useDaemon().machine.value?.agents.find(({ name }) => name === agent)?.modes;
  return (mode) => modes?.find(({ id }) => id === mode)?.label;
}

function Settings({ session, onClose }: { session: Session; onClose: () => void }) {
  const { client } = useDaemon();
  const { id, pid, capabilities = [] } = session;
  const offer = useQuery(() => client.call("session.offer", { session: id }), [pid, session.state === "starting"]);
  // Each list has its own, or a model that is tapped while the mode is changing would be ignored.
  const [modeChange, modelChange] = [useAction(), useAction()];
  const modeName = useModeNames(session);
  const set = (args: Omit<SetArgs, "session">) => client.call("session.set", { session: id, ...args });
  return (
    <Sheet title="Mode and model" onClose={onClose}>
      <Callout level="error" trouble={modeChange.trouble ?? modelChange.trouble} />
      {!offer.value && <Pending query={offer} />}
      {offer.value && capabilities.includes("set_mode") && (
        <ChoiceList
          title="Permission mode"
          choices={offer.value.modes?.map((mode) => ({ ...mode, label: modeName(mode.id) ?? mode.label }))}
          current={session.permission_mode}
          currentName={modeName(session.permission_mode)}
          onChoose={(permission_mode) => modeChange.run(() => set({ permission_mode }))}
        />
      )}
      {offer.value && capabilities.includes("set_model") && (
        <ChoiceList
          title="Model"
          choices={offer.value.models}
          current={session.model}
          onChoose={(model) => modelChange.run(() => set({ model }))}
        />
      )}
    </Sheet>
  );
}

interface ListProps {
  title: string;
  choices?: readonly Choice[];
  current?: string;
  currentName?: string;
  onChoose: (id: string) => void;
}

/** A list of models or modes. The selection moves only when the daemon says that the agent has made the change. */
function ChoiceList({ title, choices = [], current, currentName = current, onChoose }: ListProps) {
  const group = useId();
  // An agent may offer "haiku", and then report "claude-haiku-5".
  const marked = choices.find(({ id }) => id === current) ?? choices.find(({ id }) => current?.split("-").includes(id));
  return (
    <fieldset class="group">
      <legend>
        {title}
        <span class="meta clip">
          <Text>{currentName ?? ""}</Text>
        </span>
      </legend>
      {choices.length === 0 && <p class="meta hint">The agent has listed none yet.</p>}
      <div class="list">
        {choices.map(({ id, label, description, forbidden }) => (
          <Pick
            key={id}
            group={group}
            label={label || id}
            description={forbidden ? "May skip approvals. Only config.toml on the machine can allow it." : description}
            disabled={forbidden}
            checked={id === marked?.id}
            onChange={() => onChoose(id)}
          />
        ))}
      </div>
    </fieldset>
  );
}
