import { useEffect } from "preact/hooks";
import { change, type Outcome, outcome, type Question, question } from "../base/change";
import { DaemonContext } from "../base/daemons";
import { dismissLate, type LateFailure, lateFailures } from "../base/lateFailures";
import { route } from "../base/navigation";
import { pathTo } from "../base/routes";
import type { Conflict } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { useAction } from "../ui/hooks";
import { Output } from "../ui/Output";
import { FormSheet } from "../ui/Sheet";
import { Exact, Text } from "../ui/Text";

/** Shows what the latest change asks or did, until the screen is left, and what failed out of sight. */
export function ChangeOutcome() {
  const latest = outcome.value;
  useEffect(() => {
    if (outcome.peek()?.at !== location.hash) dismiss();
  }, [route.value]);
  const conflict = latest?.change.conflict;
  return (
    <>
      {question.value && <Ask asked={question.value} key={question.value} />}
      {lateFailures.value.map((failure) => (
        <Late failure={failure} key={failure} />
      ))}
      {latest && (
        <DaemonContext.Provider value={latest.daemon}>
          {conflict ? <Conflicted {...latest} conflict={conflict} /> : <Done {...latest} />}
        </DaemonContext.Provider>
      )}
    </>
  );
}

function Late({ failure }: { failure: LateFailure }) {
  const { daemon, place, trouble } = failure;
  const message = place ? `${place}: ${trouble.message}` : trouble.message;
  return (
    <DaemonContext.Provider value={daemon}>
      <Callout level="error" trouble={{ ...trouble, message }} onDismiss={() => dismissLate(failure)} />
    </DaemonContext.Provider>
  );
}

function dismiss() {
  outcome.value = null;
}

function Listing({ lines }: { lines: string[] }) {
  return (
    <Output>
      <Exact>{lines.join("\n")}</Exact>
    </Output>
  );
}

function Ask({ asked }: { asked: Question }) {
  const close = () => {
    if (question.value === asked) question.value = null; // agreeing may have raised another
  };
  return (
    <FormSheet danger title="Are you sure?" action="Go ahead" run={asked.agree} onClose={close}>
      <p>
        <Text>{asked.consent.question}</Text>
      </p>
      <Listing lines={asked.consent.lines} />
    </FormSheet>
  );
}

function Conflicted({ daemon, session = "", change: { summary, check }, conflict }: Outcome & { conflict: Conflict }) {
  const handOver = async () => {
    daemon.outbox.add({ op: "session.send", args: { session, text: conflict.prompt } });
    location.hash = pathTo(daemon, "session", session);
  };
  // The review has a sheet for a failed check. This is for a person who has left it meanwhile.
  if (check) return <Callout level="error" trouble={{ message: summary }} onDismiss={dismiss} />;
  return (
    <FormSheet title="These files conflict" action="Ask the agent to resolve them" run={handOver} onClose={dismiss}>
      <p class="muted">
        <Text>{summary}</Text>
      </p>
      <Listing lines={conflict.files} />
    </FormSheet>
  );
}

function Done({ daemon, op, session = "", change: { summary, warning, undo, url, teardown } }: Outcome) {
  const action = useAction();
  const takeBack = undo
    ? () => change(daemon, "checkpoint.rewind", { session, checkpoint: undo })
    : op === "session.remove" && (() => change(daemon, "session.restore", { session }));
  const offerTeardown =
    teardown &&
    (() => {
      const agree = () => change(daemon, "session.remove", { session, confirm: teardown.token });
      question.value = { consent: teardown, agree };
    });
  return (
    <>
      <Callout level={warning ? "warning" : "info"} trouble={{ message: summary, remedy: warning }} onDismiss={dismiss}>
        {url && /^https?:\/\//.test(url) && (
          <a class="link" href={url} target="_blank" rel="noopener noreferrer">
            Open
          </a>
        )}
        {offerTeardown && (
          <button type="button" class="link" onClick={offerTeardown}>
            Tear down
          </button>
        )}
        {takeBack && (
          <button type="button" class="link" disabled={action.busy} onClick={() => action.run(takeBack)}>
            Undo
          </button>
        )}
      </Callout>
      <Callout level="error" trouble={action.trouble} />
    </>
  );
}
