import { useEffect, useState } from "preact/hooks";
import { useDaemon } from "../app/daemons";
import { pathTo, replaceRoute } from "../app/route";
import { Screen } from "../app/Screen";
import { typedText } from "../client/outbox";
import { type Trouble, troubleOf } from "../client/trouble";
import type { Machine, Workspace } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Empty, Loading } from "../ui/Empty";
import { Select, TextArea, TextField } from "../ui/fields";
import { useStored } from "../ui/hooks";
import { Text } from "../ui/Text";
import { Unsent } from "./Unsent";

export function NewSessionScreen() {
  const daemon = useDaemon();
  const machine = daemon.machine.value;
  const first = machine?.workspaces[0];
  return (
    <Screen title="New session" back={pathTo(daemon)}>
      {!machine && <Loading />}
      {machine && !first && (
        <Empty title="No workspace is open">
          On the machine, run <code>rcd</code> in a project’s folder.
        </Empty>
      )}
      {machine && first && <Form machine={machine} first={first} />}
    </Screen>
  );
}

function Form({ machine, first }: { machine: Machine; first: Workspace }) {
  const daemon = useDaemon();
  const [prompt, setPrompt] = useStored("draft/new", "");
  const [choice, setChoice] = useStored("choice", { dir: "", agent: "" });
  const [extra, setExtra] = useState({ title: "", base: "", model: "" });
  const [trouble, setTrouble] = useState<Trouble>();
  const [sentID, setSentID] = useState<string>();

  const workspace = machine.workspaces.find(({ dir }) => dir === choice.dir) ?? first;
  const usable = machine.agents.filter(({ available }) => available).map(({ name }) => name);
  const agent = [choice.agent, workspace.agent].find((name) => usable.includes(name)) ?? usable[0] ?? "";
  const sent = daemon.outbox.entries.value.find(({ id }) => id === sentID);

  useEffect(() => {
    if (sent?.created) replaceRoute(pathTo(daemon, "session", sent.created.id));
    if (sent?.state === "refused") {
      setTrouble(sent.trouble);
      setPrompt(typedText(sent));
      daemon.outbox.discard(sent.id);
    }
  }, [sent?.state]);

  const start = (event: Event) => {
    event.preventDefault();
    if (sent) return;
    const base = workspace.mode === "worktree" ? extra.base.trim() : "";
    const args = {
      dir: workspace.dir,
      agent,
      prompt: prompt.trim(),
      title: extra.title.trim(),
      model: extra.model.trim(),
      base,
    };
    try {
      setSentID(daemon.outbox.add({ op: "session.new", args }));
      setPrompt("");
      setTrouble(undefined);
    } catch (error) {
      setTrouble(troubleOf(error));
    }
  };

  return (
    <form class="fill" onSubmit={start}>
      <main class="scroll">
        <div class="column">
          {sent ? (
            <Unsent entry={sent} onEdit={setPrompt} />
          ) : (
            <TextArea
              focused
              rows={5}
              label="Prompt"
              placeholder="What should the agent do?"
              value={prompt}
              onChange={setPrompt}
            />
          )}
          <Callout level="error" trouble={trouble} />
          <div class="list">
            <Select
              label="Workspace"
              value={workspace.dir}
              onChange={(dir) => setChoice({ ...choice, dir })}
              options={machine.workspaces.map(({ dir, name }) => ({ value: dir, label: name }))}
            />
            <Select
              label="Agent"
              value={agent}
              onChange={(name) => setChoice({ ...choice, agent: name })}
              options={machine.agents.map(({ name, label, available }) => ({
                value: name,
                label: available ? label : `${label} (not installed)`,
                disabled: !available,
              }))}
            />
            {workspace.mode === "worktree" && (
              <TextField
                code
                label="Start from"
                placeholder={workspace.branch}
                value={extra.base}
                onChange={(base) => setExtra({ ...extra, base })}
              />
            )}
            <TextField
              code
              label="Model"
              placeholder="default"
              value={extra.model}
              onChange={(model) => setExtra({ ...extra, model })}
            />
            <TextField
              label="Title"
              placeholder="From the prompt"
              value={extra.title}
              onChange={(title) => setExtra({ ...extra, title })}
            />
          </div>
          <p class="meta hint">
            {workspace.mode === "worktree" ? "Works on its own branch, in a new worktree of " : "Works directly in "}
            <Text>{workspace.dir}</Text>
          </p>
        </div>
      </main>
      <footer class="dock">
        <button type="submit" class="button primary" disabled={!!sent}>
          Start
        </button>
      </footer>
    </form>
  );
}
