import { useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { replaceRoute } from "../base/navigation";
import { pathTo } from "../base/routes";
import { Screen } from "../frame/Screen";
import type { Agent, Session } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Pending } from "../ui/Empty";
import { Pick } from "../ui/fields";
import { useAction, useQuery } from "../ui/hooks";
import { Text } from "../ui/Text";

const goOnPrompt = "The last agent reached its usage limit. See what is done already, and go on with the task.";

/** With goOn, another agent takes over at once from one that has reached its usage limit. */
export function ForkScreen({ id, goOn }: { id: string; goOn: boolean }) {
  const daemon = useDaemon();
  const query = useQuery(() => daemon.client.call("session.get", { session: id }), []);
  const session = daemon.sessions.value.get(id) ?? query.value;
  const agents = daemon.machine.value?.agents.filter(
    ({ name, available }) => available && (name === session?.agent ? !goOn : name !== "demo"),
  );
  return (
    <Screen
      title={goOn ? "Go on with another agent" : "Fork"}
      subtitle={session && <Text>{session.title}</Text>}
      back={pathTo(daemon, "session", id)}
    >
      {session && agents ? (
        <Form session={session} agents={agents} goOn={goOn} />
      ) : (
        <main class="column">
          <Pending query={query} />
        </main>
      )}
    </Screen>
  );
}

function Form({ session, agents, goOn }: { session: Session; agents: Agent[]; goOn: boolean }) {
  const daemon = useDaemon();
  const action = useAction();
  const [chosen, setChosen] = useState(session.agent);
  const agent = (agents.find(({ name }) => name === chosen) ?? agents[0])?.name;
  const fork = async () => {
    const from = location.hash;
    const args = { session: session.id };
    // Otherwise both agents would do the work once the limit has reset.
    if (goOn && session.limit?.awaited) await daemon.client.call("queue.await_reset", { ...args, cancel: true });
    const created = await daemon.client.call("session.fork", { ...args, agent, prompt: goOn ? goOnPrompt : "" });
    daemon.sessionWarnings.set(created.id, created.warning);
    if (goOn) daemon.handled.add(session);
    if (location.hash === from) replaceRoute(pathTo(daemon, "session", created.id));
  };
  return (
    <>
      <main class="scroll">
        <div class="column">
          <p class="muted">
            {session.mode === "worktree"
              ? "A new session gets this one’s conversation and a copy of its files, uncommitted ones too."
              : "A new session gets this one’s conversation."}{" "}
            This one stays as it is{session.queue.length > 0 && ", with its queued messages"}.
          </p>
          <fieldset class="group">
            <legend>Agent</legend>
            <div class="list">
              {agents.map(({ name, label }) => (
                <Pick
                  key={name}
                  group="agent"
                  label={label}
                  checked={name === agent}
                  onChange={() => setChosen(name)}
                />
              ))}
            </div>
          </fieldset>
          {!agent && <Callout level="warning" trouble={{ message: "No other agent is installed on the machine." }} />}
          <Callout level="error" trouble={action.trouble} />
        </div>
      </main>
      <footer class="dock">
        <button
          type="button"
          class="button primary"
          disabled={!agent || action.busy}
          aria-busy={action.busy}
          onClick={() => action.run(fork)}
        >
          {goOn ? "Go on" : "Fork"}
        </button>
      </footer>
    </>
  );
}
