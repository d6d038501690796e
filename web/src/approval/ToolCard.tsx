import { useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { wholeText } from "../client/body";
import { ShownDetail } from "../content/DetailView";
import { Elsewhere } from "../content/Elsewhere";
import { RuleView } from "../content/RuleView";
import { stepBytes, useBody } from "../content/useBody";
import type { Verdict } from "../protocol.gen";
import { Choices } from "../ui/Choices";
import { TextArea } from "../ui/fields";
import { capitalized } from "../ui/format";
import { AskingCard, type AskingProps, useAnswer, useDeciding } from "./asking";
import { beginEdit, type Edit, editedInput } from "./edit";

/** The answer that a person is preparing, if it is more than a plain Allow or Deny. */
type Preparing =
  | { readonly verdict: "allow" | "allow_always" }
  | { readonly verdict: "allow_edited"; readonly edit: Edit }
  | { readonly verdict: "deny"; readonly reason: string };

const plain: Preparing = { verdict: "allow" };
const allowLabels = { allow: "Allow", allow_always: "Always allow", allow_edited: "Run edited" };
const hostLabels = { ...allowLabels, allow: "Allow for this session", allow_always: "Always for this workspace" };

function wordsOf(answer: Preparing): string {
  if (answer.verdict === "allow_edited") return answer.edit.text;
  return answer.verdict === "deny" ? answer.reason : "";
}

/** An agent's request to run a tool call. */
export function ToolCard({ approval, source }: AskingProps) {
  const { client } = useDaemon();
  const deciding = useDeciding(approval);
  const [answer, keep] = useAnswer<Preparing>(approval, plain, wordsOf);
  // A field that comes back with its draft must not raise the keyboard.
  const [focused, setFocused] = useState(false);
  const prepare = (next: Preparing) => {
    keep(next);
    setFocused(true);
  };
  const emptied = answer.verdict === "allow_edited" && !answer.edit.text.trim();
  const forHost = approval.tool === "Network";
  const tool = /^[a-z]+$/.test(approval.tool) ? capitalized(approval.tool) : approval.tool;
  const isDiff = approval.detail.kind === "diff";
  // Any part of a command can do harm, so all of it is shown before it can be allowed.
  const body = useBody(approval.detail.body, isDiff ? stepBytes : Number.POSITIVE_INFINITY);
  const offers = (verdict: Verdict) => approval.verdicts.includes(verdict);

  const submit = () =>
    deciding.decide(() => {
      if (answer.verdict === "deny") return { verdict: "deny", reason: answer.reason.trim() || undefined };
      return "edit" in answer ? { verdict: "allow_edited", input: editedInput(answer.edit) } : answer;
    });
  const openEditor = () =>
    deciding.run(async () => {
      const { input, input_ref: ref } = approval;
      const whole = ref ? JSON.parse(await wholeText(client, { text: "", ref })) : input;
      prepare({ verdict: "allow_edited", edit: beginEdit(whole) });
    });

  const controls = (
    <>
      {answer.verdict === "allow_edited" && (
        <TextArea
          code
          focused={focused}
          label={answer.edit.around ? "Command" : "Input"}
          value={answer.edit.text}
          onChange={(text) => prepare({ ...answer, edit: { ...answer.edit, text } })}
        />
      )}
      {answer.verdict === "deny" && (
        <TextArea
          focused={focused}
          label="Reason"
          placeholder="Why not, or what to run instead"
          value={answer.reason}
          onChange={(reason) => prepare({ verdict: "deny", reason })}
        />
      )}
      {answer.verdict === "allow_always" && approval.rule && (
        <div class="proposed-rule">
          <p class="meta">From now on the agent will not ask about</p>
          <RuleView rule={approval.rule} />
        </div>
      )}
      <Choices key={answer.verdict}>
        {answer.verdict === "allow" ? (
          <button type="button" class="button" onClick={() => deciding.decide(() => ({ verdict: "deny" }))}>
            Deny
          </button>
        ) : (
          <button type="button" class="button" onClick={() => prepare(plain)}>
            Cancel
          </button>
        )}
        {answer.verdict === "deny" ? (
          <button type="button" class="button danger" onClick={submit}>
            Deny
          </button>
        ) : (
          offers(answer.verdict) && (
            <button
              type="button"
              class="button primary"
              disabled={emptied || (!isDiff && !body.whole)}
              onClick={submit}
            >
              {(forHost ? hostLabels : allowLabels)[answer.verdict]}
            </button>
          )
        )}
      </Choices>
      {answer.verdict === "allow" && offers("allow_with_edits") && (
        <Choices>
          <button type="button" class="button" onClick={() => deciding.decide(() => ({ verdict: "allow_with_edits" }))}>
            Allow, and accept edits
          </button>
        </Choices>
      )}
      {answer.verdict === "allow" && (
        <div class="other-answers">
          {!forHost && (
            <button type="button" class="link" onClick={() => prepare({ verdict: "deny", reason: "" })}>
              {offers("allow_edited") ? "Give a reason" : "Deny and say what to run instead"}
            </button>
          )}
          {offers("allow_edited") && (
            <button type="button" class="link" disabled={deciding.busy} onClick={openEditor}>
              Edit first
            </button>
          )}
          {offers("allow_always") && approval.rule && (
            <button type="button" class="link" onClick={() => prepare({ verdict: "allow_always" })}>
              {forHost ? hostLabels.allow_always : "Always"}…
            </button>
          )}
        </div>
      )}
    </>
  );
  return (
    <AskingCard
      {...{ approval, source, deciding, controls }}
      title={forHost ? `${approval.summary}?` : `${tool} needs your approval`}
    >
      <ShownDetail detail={approval.detail} dir={approval.dir} body={body} />
      <Elsewhere approval={approval} />
    </AskingCard>
  );
}
