import { useEffect, useState } from "preact/hooks";
import { daemons, useDaemon } from "../base/daemons";
import { replaceRoute } from "../base/navigation";
import { homePath, pathTo } from "../base/routes";
import { type Trouble, troubleOf } from "../client/trouble";
import { AttachButton, Attached, useAttaching } from "../composer/Attach";
import { useCarriedFiles } from "../composer/carry";
import { useDraft, useNewSessionFields } from "../composer/draft";
import { useFirstContext } from "../composer/EditorContext";
import { takeBack } from "../composer/takeBack";
import { Unsent } from "../composer/Unsent";
import { Screen } from "../frame/Screen";
import type { Machine, Workspace } from "../protocol.gen";
import { save } from "../storage";
import { Callout } from "../ui/Callout";
import { Empty, Loading } from "../ui/Empty";
import { Checkbox, Select, TextArea, TextField } from "../ui/fields";
import { useStored } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Text } from "../ui/Text";
import { FromForge } from "./FromForge";
import { useIsolation } from "./Isolation";
import { type LastChoice, tryModel } from "./lastModel";
import { Mending } from "./Mending";
import { useMoreChoices } from "./MoreChoices";
import { usePermissionMode } from "./PermissionMode";
import { Rivals } from "./Rivals";
import { SetupOffer } from "./SetupOffer";
import { StartLater } from "./StartLater";
import { usePreparation } from "./usePreparation";

export function NewSessionScreen() {
  const daemon = useDaemon();
  const machine = daemon.machine.value;
  const newest = machine?.workspaces.at(-1);
  return (
    <Screen title="New session" back={homePath}>
      {machine && newest ? (
        <Form machine={machine} newest={newest} />
      ) : (
        <main class="column">
          <div class="list">
            <MachineChoice />
            <OtherRepository label="Choose a repository" />
          </div>
          {machine ? (
            <Empty title="No workspace is open">
              Choose a repository, or run <code>rcd</code> in a project’s folder on the machine.
            </Empty>
          ) : (
            <Loading />
          )}
        </main>
      )}
    </Screen>
  );
}

function MachineChoice() {
  const current = useDaemon().paired.id;
  const usable = daemons.value.filter(({ refusal }) => !refusal.value);
  const choose = (id: string) => {
    const chosen = usable.find(({ paired }) => paired.id === id);
    if (chosen) replaceRoute(pathTo(chosen, "new"));
  };
  const options = usable.map(({ paired, name }) => ({ value: paired.id, label: name.value }));
  return usable.length > 1 ? <Select label="Machine" value={current} onChange={choose} options={options} /> : null;
}

function OtherRepository({ label }: { label: string }) {
  return (
    <a class="row" href={pathTo(useDaemon(), "repositories")}>
      <span class="row-text">{label}</span>
      <Icon name="forward" />
    </a>
  );
}

function Form({ machine, newest }: { machine: Machine; newest: Workspace }) {
  const daemon = useDaemon();
  const draft = useDraft();
  const attaching = useAttaching(draft);
  const [choice, setChoice] = useStored<LastChoice>(daemon.key("choice"), { dir: "", agent: "", model: "" });
  const leftBehind = useCarriedFiles(draft, attaching);
  const extra = useNewSessionFields();
  const [trouble, setTrouble] = useState<Trouble>();
  const [sentID, setSentID] = useState<string>();

  const workspace = machine.workspaces.find(({ dir }) => dir === choice.dir) ?? newest;
  const usable = machine.agents.filter(({ available }) => available).map(({ name }) => name);
  const agent = [choice.agent, workspace.agent].find((name) => usable.includes(name)) ?? usable[0] ?? "";
  const described = machine.agents.find(({ name }) => name === agent);
  const mode = usePermissionMode(workspace.dir, described);
  const isolation = useIsolation(machine, workspace, described);
  const context = useFirstContext(workspace.dir);
  const sent = daemon.outbox.entries.value.find(({ id }) => id === sentID);
  const others = machine.agents.filter(
    ({ name, available }) => available && name !== agent && name !== "demo" && workspace.mode === "worktree",
  );
  const rivals = others.map(({ name }) => name).filter((name) => extra.rivals?.includes(name));
  // A model and a mode are one agent's.
  const alone = rivals.length === 0;
  const model = extra.model ?? choice.model;

  useEffect(() => {
    if (sent?.created && sent.op === "session.new") {
      if (!sent.args.rivals) tryModel(sent.created.id, sent.args.model ?? "");
      replaceRoute(pathTo(daemon, sent.args.rivals ? "tries" : "session", sent.created.id));
    }
    if (sent?.state === "refused") {
      setTrouble(sent.trouble);
      takeBack(daemon, sent);
    }
  }, [sent?.state]);

  const base = workspace.mode === "worktree" ? extra.base.trim() : "";
  const canOpenPR = alone && workspace.mode === "worktree" && daemon.client.can("pr.merge");
  const args = {
    dir: workspace.dir,
    agent,
    prompt: draft.text.trim(),
    attachments: draft.files.map(({ id }) => id),
    editor: context.wanted,
    title: extra.title.trim(),
    ...(alone ? { model: model.trim(), ...mode.args } : { rivals }),
    ...isolation.args,
    ...(canOpenPR && extra.openPR && { open_pr: true }),
    ...(base && extra.takeOver ? { branch: base } : { base }),
  };
  usePreparation(args, !!sent);
  const more = useMoreChoices(!!(extra.base || extra.title || extra.model) || !alone, model);
  const clear = () => {
    draft.clear();
    extra.clear();
    setTrouble(undefined);
  };
  const start = (event: Event) => {
    event.preventDefault();
    if (sent || attaching.busy) return;
    try {
      setSentID(daemon.outbox.add({ op: "session.new", args, files: draft.files }));
      save("machine", daemon.paired.id);
      clear();
    } catch (error) {
      setTrouble(troubleOf(error));
    }
  };

  return (
    <>
      <main class="scroll">
        <form id="new-session" class="column" onSubmit={start}>
          {sent ? (
            <Unsent entry={sent} />
          ) : (
            <div class="composer first" onPaste={(event) => attaching.attach(event.clipboardData?.files)}>
              <TextArea
                focused
                rows={3}
                label="Prompt"
                placeholder="What should the agent do?"
                value={draft.text}
                onChange={draft.setText}
              />
              {daemon.client.can("attachment.upload") && <AttachButton attaching={attaching} />}
            </div>
          )}
          {context.chips}
          <Attached draft={draft} attaching={attaching} />
          <Callout level="warning" trouble={leftBehind} />
          <Callout level="error" trouble={trouble} />
          {workspace.mode === "worktree" && <SetupOffer dir={workspace.dir} folded={!more.shown} key={workspace.dir} />}
          <div class="list">
            <MachineChoice />
            <Select
              label="Workspace"
              value={workspace.dir}
              onChange={(dir) => setChoice({ ...choice, dir })}
              options={machine.workspaces.map(({ dir, name }, _, all) => ({
                value: dir,
                label: all.some((other) => other.name === name && other.dir !== dir) ? dir : name,
              }))}
            />
            <OtherRepository label="Another repository" />
            <Select
              label="Agent"
              value={agent}
              onChange={(name) => {
                setChoice({ ...choice, agent: name, model: "" });
                extra.set({ model: undefined });
              }}
              options={machine.agents.map(({ name, label, available }) => ({
                value: name,
                label: available ? label : `${label} (not installed)`,
                disabled: !available,
              }))}
            />
            {alone && mode.field}
            {isolation.row}
            {canOpenPR && (
              <Checkbox
                label="Open a pull request when done"
                checked={!!extra.openPR}
                onChange={(openPR) => extra.set({ openPR })}
              />
            )}
            {more.row}
            {more.shown && workspace.mode === "worktree" && (
              <TextField
                code
                label="Start from"
                placeholder={workspace.branch}
                value={extra.base}
                onChange={(base) => extra.set({ base })}
              />
            )}
            {workspace.mode === "worktree" && extra.base.trim() && (
              <Checkbox
                label="Work on that branch itself"
                checked={extra.takeOver}
                onChange={(takeOver) => extra.set({ takeOver })}
              />
            )}
            {more.shown && alone && (
              <TextField
                code
                label="Model"
                placeholder="default"
                value={model}
                onChange={(model) => extra.set({ model })}
              />
            )}
            {more.shown && (
              <TextField label="Title" placeholder="From the prompt" value={extra.title} onChange={extra.setTitle} />
            )}
          </div>
          <p class="meta hint">
            {workspace.mode === "worktree" ? "Works on its own branch, in a new worktree of " : "Works directly in "}
            <Text>{workspace.dir}</Text>
          </p>
          {isolation.note}
          {canOpenPR && extra.openPR && <Mending dir={workspace.dir} key={workspace.dir} />}
          {more.shown && <Rivals others={others} ticked={rivals} onChange={(rivals) => extra.set({ rivals })} />}
          <div class="stack close">
            {" "}
            <FromForge args={args} onBase={(base) => extra.set({ base })} onStarted={clear} />
            {machine.agents.some(({ available, capabilities }) => available && capabilities?.includes("import")) && (
              <a class="link" href={pathTo(daemon, "import", workspace.dir)}>
                Continue one from a terminal
                <Icon name="forward" />
              </a>
            )}
          </div>
        </form>
      </main>
      <footer class="dock pair">
        <StartLater args={args} disabled={!!sent || attaching.busy || !args.prompt} onAdded={clear} />
        <button type="submit" form="new-session" class="button primary" disabled={!!sent || attaching.busy}>
          Start
        </button>
      </footer>
    </>
  );
}
