import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { useDaemon } from "../app/daemons";
import { wholeText } from "../client/body";
import type { Approval, DecideArgs } from "../protocol.gen";
import { EntryStatus } from "../sessions/Unsent";
import { stepBytes, useBody } from "../transcript/useBody";
import { Callout } from "../ui/Callout";
import { Card } from "../ui/Card";
import { TextArea } from "../ui/fields";
import { span } from "../ui/format";
import { useAction, useNow } from "../ui/hooks";
import { Exact } from "../ui/Text";
import { useSettled } from "../ui/useSettled";
import { ShownDetail } from "./DetailView";
import { beginEdit, type Edit, editedInput } from "./edit";

/** An open approval. In the inbox, source names its session. */
export function ApprovalCard({ approval, source }: { approval: Approval; source?: ComponentChildren }) {
  const daemon = useDaemon();
  const isDiff = approval.detail.kind === "diff";
  // Any part of a command can do harm, so all of it is shown before it can be allowed.
  const body = useBody(approval.detail.body, isDiff ? stepBytes : Number.POSITIVE_INFINITY);
  const verdict = daemon.outbox.entries.value.findLast(
    (entry) => entry.op === "approval.decide" && entry.args.approval === approval.id && entry.state !== "refused",
  );
  return (
    <Card
      look="approval"
      title={`${approval.tool} needs your approval`}
      note={approval.expires && <TimeLeft expires={approval.expires} />}
      source={source}
    >
      <ShownDetail detail={approval.detail} body={body} />
      <p class="meta path">
        in <Exact>{approval.dir}</Exact>
      </p>
      {verdict ? <EntryStatus entry={verdict} /> : <Answers approval={approval} seen={isDiff || body.whole} />}
    </Card>
  );
}

function TimeLeft({ expires }: { expires: string }) {
  const left = Date.parse(expires) - useNow(1000);
  return left > 0 ? <span aria-live="off">{span(left)} left</span> : null;
}

function Answers({ approval, seen }: { approval: Approval; seen: boolean }) {
  const daemon = useDaemon();
  const action = useAction();
  const [edit, setEdit] = useState<Edit | null>(null);
  const [reason, setReason] = useState<string | null>(null);
  const buttons = useRef<HTMLDivElement>(null);
  const settled = useSettled(buttons);

  const decide = (args: () => Omit<DecideArgs, "approval">) =>
    action.run(async () => {
      const { id, session, summary } = approval;
      daemon.outbox.add({ op: "approval.decide", args: { approval: id, ...args() }, session, summary });
    });
  const allow = () =>
    decide(() => (edit ? { verdict: "allow_edited", input: editedInput(edit) } : { verdict: "allow" }));
  const deny = () => decide(() => ({ verdict: "deny", reason: reason?.trim() || undefined }));
  const openEditor = () =>
    action.run(async () => {
      const { input, input_ref: ref } = approval;
      setEdit(beginEdit(ref ? JSON.parse(await wholeText(daemon.client, { text: "", ref })) : input));
    });

  return (
    <>
      {edit && (
        <TextArea
          code
          focused
          label={edit.around ? "Command" : "Input"}
          value={edit.text}
          onChange={(text) => setEdit({ ...edit, text })}
        />
      )}
      {reason !== null && (
        <TextArea
          focused
          label="Reason"
          placeholder="Why not, or what to do instead"
          value={reason}
          onChange={setReason}
        />
      )}
      <Callout level="error" trouble={action.trouble} />
      <div class="pair" ref={buttons}>
        <button type="button" class="button" disabled={!settled} onClick={deny}>
          Deny
        </button>
        {approval.verdicts.includes("allow") && (
          <button type="button" class="button primary" disabled={!settled || !seen || !!reason} onClick={allow}>
            {edit ? "Run edited" : "Allow"}
          </button>
        )}
      </div>
      <div class="pair">
        <button type="button" class="link" onClick={() => setReason(reason === null ? "" : null)}>
          {reason === null ? "Give a reason" : "No reason"}
        </button>
        {approval.verdicts.includes("allow_edited") && (
          <button type="button" class="link" disabled={action.busy} onClick={edit ? () => setEdit(null) : openEditor}>
            {edit ? "Cancel edit" : "Edit first"}
          </button>
        )}
      </div>
    </>
  );
}
