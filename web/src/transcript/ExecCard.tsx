import { useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { wholeText } from "../client/body";
import { useBody } from "../content/useBody";
import type { Body, Exec, Item, Tool } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { moment } from "../ui/format";
import { useAction } from "../ui/hooks";
import { Printed } from "../ui/Output";
import { ExactWithPaths, Text } from "../ui/Text";

/** A command that a person ran in the session's folder. */
export function ExecCard({ item, exec, tool }: { item: Item; exec: Exec; tool: Tool }) {
  const daemon = useDaemon();
  const action = useAction();
  const [sent, setSent] = useState(false);
  const args = { session: item.session, item: item.id };
  const stop = () => action.run(async () => void (await daemon.client.call("exec.stop", args)));
  const send = () =>
    action.run(async () => {
      const { text } = await daemon.client.call("exec.prompt", args);
      daemon.outbox.add({ op: "session.send", args: { session: item.session, text } });
      setSent(true);
    });

  const again = () =>
    action.run(async () => {
      const command = await wholeText(daemon.client, tool.detail.body);
      daemon.outbox.add({ op: "exec.start", args: { session: item.session, command } });
    });

  const running = tool.status === "running";
  const progress = daemon.live.value ? (action.busy ? "Stopping…" : "Running…") : "Running when last seen";
  const runner = daemon.isThisDevice(item.by?.device) ? "You" : item.by?.name;
  return (
    <section class="exec" aria-label="Command">
      <pre class="command">
        <ExactWithPaths>{`$ ${tool.detail.body.text}`}</ExactWithPaths>
      </pre>
      {tool.output?.text && <ExecOutput exec={exec} body={tool.output} ending={tool.ending} />}
      <div class="entry-status">
        <span class="meta" role="status">
          <span class={running || tool.status === "done" ? "" : "warning"}>
            <Text>{running ? progress : (exec.exit?.text ?? "Result unknown")}</Text>
          </span>
          <Text>{` · ${runner} · ${moment(item.at)}`}</Text>
        </span>
        {running && (
          <button type="button" class="link" disabled={action.busy} onClick={stop}>
            Stop
          </button>
        )}
        {exec.exit && daemon.isThisDevice(item.by?.device) && (
          <button type="button" class="link" disabled={action.busy} onClick={again}>
            Rerun
          </button>
        )}
        {exec.exit && (
          <button type="button" class="link" disabled={action.busy || sent} onClick={send}>
            {sent ? "Sent to agent" : "Send to agent"}
          </button>
        )}
      </div>
      <Callout level="error" trouble={action.trouble} onDismiss={action.clear} />
    </section>
  );
}

/** Long output shows its ending until a tap fetches all that is kept. */
function ExecOutput({ exec, body, ending }: { exec: Exec; body: Body; ending?: string }) {
  const [whole, setWhole] = useState(false);
  if (whole) return <WholeOutput exec={exec} body={body} />;
  return (
    <>
      {ending ? (
        <button type="button" class="link" data-more onClick={() => setWhole(true)}>
          Show earlier output
        </button>
      ) : (
        <Dropped exec={exec} />
      )}
      <Printed text={ending || body.text} atEnd />
    </>
  );
}

function WholeOutput({ exec, body }: { exec: Exec; body: Body }) {
  const { text, rest } = useBody(body, body.ref?.size);
  return (
    <>
      <Dropped exec={exec} />
      <Printed text={text} />
      {rest}
    </>
  );
}

function Dropped({ exec: { dropped, exit } }: { exec: Exec }) {
  if (!dropped) return null;
  return (
    <p class="meta">
      {dropped.toLocaleString()} earlier lines {exit ? "were not kept" : "are not shown while it runs"}
    </p>
  );
}
