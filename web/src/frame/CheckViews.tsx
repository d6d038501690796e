// A session's check: its card, its line beside Merge, and a merge that it has refused.
import type { ComponentChildren } from "preact";
import { change, outcome } from "../base/change";
import { useDaemon } from "../base/daemons";
import { pathTo } from "../base/routes";
import type { Check, MergeArgs, Session } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Card } from "../ui/Card";
import { Choices } from "../ui/Choices";
import { count } from "../ui/format";
import { type Action, useAction } from "../ui/hooks";
import { Output, Printed } from "../ui/Output";
import { FormSheet } from "../ui/Sheet";
import { Exact, Text } from "../ui/Text";

interface Props {
  session: Session;
  check: Check;
}

function headline({ state, stale, comparing, changed, retries }: Check): string {
  if (state === "asking") return "Run the project's check?";
  if (state === "running") return "The check is running";
  if (state === "unknown") return "The check has no result";
  if (comparing) return `The check ${state}. Looking for changes since`;
  if (changed) return `The check ${state}, but itself changed ${changed}`;
  if (stale) return `The check ${state}, but the files have changed`;
  return retries ? `The check ${state} after ${count(retries + 1, "attempt")}` : `The check ${state}`;
}

function Ending({ check }: { check: Check }) {
  return (
    <>
      {check.ending && <Printed text={check.ending} atEnd />}
      {check.text && (
        <p class="meta">
          <Text>{check.text}</Text>
        </p>
      )}
    </>
  );
}

/** The one thing to do about a check that has ended: have its failure mended, or run it. */
function NextStep({ session, check, action, look }: Props & { action: Action; look: string }) {
  const { client } = useDaemon();
  const fixable = check.state === "failed" && !check.stale && check.item;
  const go = () => action.run(() => client.call(fixable ? "check.fix" : "check.start", { session: session.id }));
  return (
    <button type="button" class={look} disabled={action.busy} onClick={go}>
      {fixable ? "Have it fixed" : "Run the check"}
    </button>
  );
}

function Consent({ session, check }: Props) {
  const { client } = useDaemon();
  const action = useAction();
  const answer = (allowed: boolean) => () =>
    action.run(() => client.call("check.answer", { session: session.id, answer: { command: check.command, allowed } }));
  return (
    <>
      <Output>
        <Exact>{check.command}</Exact>
      </Output>
      <p class="meta">
        It would run after each turn and before each merge in this workspace, unasked, on code that agents write.
      </p>
      <Callout level="error" trouble={action.trouble} />
      <Choices>
        <button type="button" class="button" disabled={action.busy} onClick={answer(false)}>
          Don't run it
        </button>
        <button type="button" class="button tinted" disabled={action.busy} onClick={answer(true)}>
          Always run it
        </button>
      </Choices>
    </>
  );
}

/** A check that needs a person. The inbox gives its source, and children that dismiss it. */
export function CheckCard({
  session,
  check,
  source,
  children,
}: Props & { source?: ComponentChildren; children?: ComponentChildren }) {
  const action = useAction();
  const changes = pathTo(useDaemon(), "changes", session.id, "0");
  const review = source && session.changes && (
    <a class="link" href={changes}>
      Review
    </a>
  );
  // In a session the transcript has the output, right above.
  const hasOutputAbove = !source && check.item;
  return (
    <Card look={check.state === "failed" ? "failure" : "limit"} title={headline(check)} note={review} source={source}>
      {check.state === "asking" ? (
        <Consent session={session} check={check} />
      ) : (
        <>
          {!hasOutputAbove && <Ending check={check} />}
          <Callout level="error" trouble={action.trouble} />
          <Choices>
            {children}
            <NextStep session={session} check={check} action={action} look="button tinted" />
          </Choices>
        </>
      )}
    </Card>
  );
}

/** The check, as it stands beside Merge. */
export function CheckLine({ session, check }: Props) {
  const action = useAction();
  const resting = session.state !== "working" && session.state !== "waiting";
  const vouches = check.state === "passed" && !check.stale;
  if (check.state === "asking") return <CheckCard session={session} check={check} />;
  return (
    <section class="stack check-line" aria-label="Check">
      {!check.stale && <Ending check={check} />}
      <div class="entry-status">
        <span class={vouches || check.state === "running" ? "meta" : "meta warning"} role="status">
          {headline(check)}
        </span>
        {resting && !vouches && <NextStep session={session} check={check} action={action} look="link" />}
      </div>
      <Callout level="error" trouble={action.trouble} />
    </section>
  );
}

/** Offers the ways on, if the latest change was a merge of this session that did not pass the check. */
export function MergeRefused({ session }: { session: string }) {
  const action = useAction();
  const latest = outcome.value;
  if (latest?.session !== session) return null;
  const { daemon, args, change: refusal } = latest;
  const { check, conflict } = refusal;
  if (!check || !conflict) return null;
  const onClose = () => {
    outcome.value = null;
  };
  const handOver = async () => {
    daemon.outbox.add({ op: "session.send", args: { session, text: conflict.prompt } });
    location.hash = pathTo(daemon, "session", session);
  };
  const override = () => action.run(() => change(daemon, "git.merge", { ...(args as MergeArgs), no_check: true }));
  return (
    <FormSheet title="Not merged" action="Ask the agent to fix it" run={handOver} onClose={onClose}>
      <p class="muted">
        <Text>{refusal.summary}</Text>
      </p>
      <Ending check={check} />
      <Callout level="error" trouble={action.trouble} />
      <button type="button" class="button danger" disabled={action.busy} onClick={override}>
        Merge without the check
      </button>
    </FormSheet>
  );
}
