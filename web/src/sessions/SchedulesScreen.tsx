import { useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { machinesPath, pathTo } from "../base/routes";
import { Screen } from "../frame/Screen";
import type { RunOutcome, Schedule, ScheduledRun } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Empty, Pending } from "../ui/Empty";
import { Facts } from "../ui/Facts";
import { excerpt, sentence } from "../ui/format";
import { useAction, useQuery } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Confirm } from "../ui/Sheet";
import { Text } from "../ui/Text";
import { describe, machineMoment } from "./rhythm";

export function SchedulesScreen() {
  const daemon = useDaemon();
  const machine = daemon.machine.value;
  // The history quotes the runs' sessions, and a revocation pauses a schedule.
  const answers = [...daemon.sessions.value.values()].flatMap((s) => (s.schedule ? [s.id, s.last_turn?.at] : []));
  const inputs = [machine?.schedules_revision, machine?.devices.length, answers.join()];
  const query = useQuery(() => daemon.client.call("schedule.list", {}), inputs);
  const list = query.value;
  return (
    <Screen title="Schedules" subtitle={list && `Times in ${list.zone}`} back={machinesPath}>
      <main class="scroll">
        <div class="column">
          {!list && <Pending query={query} />}
          {list?.schedules.length === 0 && (
            <Empty title="No schedules">Describe a task in New session, and tap Start later.</Empty>
          )}
          {list?.schedules.toReversed().map((schedule) => (
            <Entry schedule={schedule} key={schedule.id} />
          ))}
        </div>
      </main>
      <footer class="dock">
        <a class="button" href={pathTo(daemon, "new")}>
          Describe a task
        </a>
      </footer>
    </Screen>
  );
}

/** How many runs, and how many characters of the prompt, a schedule shows at first. */
const shownAtFirst = { runs: 3, prompt: 160 };

function Entry({ schedule }: { schedule: Schedule }) {
  const daemon = useDaemon();
  const action = useAction();
  const [removing, setRemoving] = useState(false);
  const [whole, setWhole] = useState(false);
  const [warning, setWarning] = useState<string>();
  const { title, cron, at, paused, next, runs } = schedule;
  const prompt = schedule.new.prompt ?? "";
  const cut = !whole && prompt.length > shownAtFirst.prompt;
  const call = (op: "schedule.pause" | "schedule.resume" | "schedule.remove") =>
    daemon.client.call(op, { schedule: schedule.id });
  const runNow = async () => {
    setWarning((await daemon.client.call("schedule.run", { schedule: schedule.id })).warning);
  };
  return (
    <section class="group stack" aria-label={title}>
      <h2>
        <span class="clip">
          <Text>{title}</Text>
        </span>
      </h2>
      <Facts
        facts={{
          When: cron ? describe(cron) : `Once, ${machineMoment(at ?? "")}`,
          Next: paused ? "Paused" : cron && next && machineMoment(next),
          Runs: [schedule.new.agent, daemon.workspaceName(schedule.new.dir ?? "")].join(" in "),
          Base: schedule.new.base,
          Branch: schedule.new.branch,
          Sandbox: schedule.new.confined ? "Confined" : schedule.new.sandboxed ? "The agent’s own" : "None",
          Mode: schedule.new.permission_mode,
          Prompt: prompt === title ? undefined : cut ? `${prompt.slice(0, shownAtFirst.prompt)}…` : prompt,
        }}
      />
      <div class="list">
        {runs
          .toReversed()
          .slice(0, whole ? undefined : shownAtFirst.runs)
          .map((run) => (
            <Run run={run} key={run.at} />
          ))}
        {(cut || (!whole && runs.length > shownAtFirst.runs)) && (
          <button type="button" class="row" onClick={() => setWhole(true)}>
            Show all
          </button>
        )}
      </div>
      {warning && <Callout level="warning" trouble={{ message: warning }} onDismiss={() => setWarning(undefined)} />}
      <Callout level="error" trouble={action.trouble} />
      <div class="pair">
        <button type="button" class="link" disabled={action.busy} onClick={() => action.run(runNow)}>
          Run now
        </button>
        {(paused || next) && (
          <button
            type="button"
            class="link"
            disabled={action.busy}
            onClick={() => action.run(() => call(paused ? "schedule.resume" : "schedule.pause"))}
          >
            {paused ? "Resume" : "Pause"}
          </button>
        )}
        <button type="button" class="link danger" onClick={() => setRemoving(true)}>
          Remove
        </button>
      </div>
      {removing && (
        <Confirm
          title={`Remove ${title}?`}
          action="Remove schedule"
          run={() => call("schedule.remove")}
          onClose={() => setRemoving(false)}
        >
          It starts no more sessions. Those that it has started stay.
        </Confirm>
      )}
    </section>
  );
}

const outcomes: Record<RunOutcome, string> = {
  working: "At work",
  unchanged: "Changed nothing",
  changed: "Made changes",
  failed: "Failed",
  stopped: "Stopped",
  skipped: "Skipped",
  refused: "Could not start",
};

function Run({ run }: { run: ScheduledRun }) {
  const daemon = useDaemon();
  const bad = run.outcome === "failed" || run.outcome === "refused";
  const words = (
    <span class="row-text">
      <span class={bad ? "row-title warning" : "row-title"}>
        {outcomes[run.outcome] ?? run.outcome} · {machineMoment(run.at)}
      </span>
      {run.text && (
        <span class="meta" dir="auto">
          <Text>{run.session ? excerpt(run.text) : sentence(run.text)}</Text>
        </span>
      )}
    </span>
  );
  if (!run.session) return <div class="row">{words}</div>;
  return (
    <a class="row" href={pathTo(daemon, "session", run.session)}>
      {words}
      <Icon name="forward" />
    </a>
  );
}
