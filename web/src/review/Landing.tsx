// The ways that a session's work leaves its worktree.
import { useState } from "preact/hooks";
import { change, outcome, question } from "../base/change";
import { useDaemon } from "../base/daemons";
import { homePath, pathTo } from "../base/routes";
import { draftOf } from "../client/drafts";
import { troubleOf } from "../client/trouble";
import { CheckLine, MergeRefused } from "../frame/CheckViews";
import { type NextStep, nextStep, ownPull } from "../frame/nextStep";
import type { Consent, Review } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Checkbox, TextArea, TextField } from "../ui/fields";
import { count } from "../ui/format";
import { useAction } from "../ui/hooks";
import { FormSheet, Sheet } from "../ui/Sheet";
import { Text } from "../ui/Text";
import { type Next, useTyped } from "../ui/useTyped";
import { CheckSheet } from "./CheckSheet";
import { DraftButton, paragraphs } from "./DraftButton";

interface Props {
  session: string;
  review: Review;
}

interface SheetProps extends Props {
  title: string;
  /** The files have changed since the review on which this sheet was opened. */
  outdated: boolean;
  /** The commit's message, which outlives the sheet. */
  message: string;
  setMessage: (message: Next<string>) => void;
  onClose: () => void;
}

type Step = "commit" | "merge" | "more" | "pr" | "check";

export function Landing({ session, review }: Props) {
  const daemon = useDaemon();
  const known = daemon.sessions.value.get(session);
  // A sheet keeps the review that was on the screen, so that it never acts on one that came in behind it.
  const [{ step, seen }, setOpen] = useState<{ step?: Step; seen: Review }>({ seen: review });
  const setStep = (step?: Step) => setOpen({ step, seen: review });
  const { uncommitted, merging, ahead, behind, base_branch } = review;
  const outdated = seen.state !== review.state;
  const [message, setMessage] = useTyped(daemon.key(draftOf(session, "message")), "");
  const title = known?.title ?? "";
  const sheet = { session, review: seen, outdated, title, message, setMessage, onClose: () => setStep() };
  const action = useAction();
  const remove = () => action.run(() => change(daemon, "session.remove", { session }, homePath));
  const pullPath = pathTo(daemon, "pull", session);
  const push = () =>
    action.run(async () => {
      await change(daemon, "git.push", { session });
      await daemon.client.call("pr.refresh", { session });
    });
  const justMerged = outcome.value?.op === "git.merge" && outcome.value.session === session;
  const pullName = `#${known?.pull_request?.number}`;
  const mains: Record<NextStep, [label: string, go: () => unknown, disabled?: boolean]> = {
    commit: ["Commit…", () => setStep("commit"), uncommitted === 0 && !merging],
    push: [`Push to ${pullName}`, push],
    "pull request": [`Pull request ${pullName}`, () => location.assign(pullPath)],
    trash: ["Move to trash", remove],
    merge: ["Merge…", () => setStep("merge"), !!base_branch && ahead === 0],
  };
  const [label, go, disabled] = mains[nextStep(review, known, justMerged)];
  const standing = [
    merging && "A merge is under way",
    uncommitted > 0 && `${count(uncommitted, "file")} uncommitted`,
    base_branch && `${count(ahead, "commit")} ahead of ${base_branch}`,
    behind > 0 && `${behind} behind`,
  ];
  return (
    <>
      {known?.check && <CheckLine session={known} check={known.check} />}
      <p class="meta centered">
        <Text>{standing.filter(Boolean).join(" · ")}</Text>
      </p>
      <Callout level="error" trouble={action.trouble} />
      <div class="pair">
        <button type="button" class="button" onClick={() => setStep("more")}>
          More
        </button>
        <button type="button" class="button primary" disabled={disabled || action.busy} onClick={go} key={label}>
          {label}
        </button>
      </div>
      {step === "commit" && <Commit {...sheet} />}
      <MergeRefused session={session} />
      {step === "merge" && <Merge {...sheet} />}
      {step === "pr" && <PullRequest {...sheet} />}
      {step === "check" && <CheckSheet session={session} onClose={sheet.onClose} />}
      {step === "more" && <More {...sheet} onStep={setStep} />}
    </>
  );
}

/** A change that has only asked for consent, or met a conflict, has not used what was typed for it. */
function onceDone(clear: () => void, answered?: Consent): void {
  const asked = question.peek();
  if (asked && asked.consent !== answered) {
    question.value = { ...asked, agree: () => asked.agree().then(() => onceDone(clear, asked.consent)) };
  } else if (!outcome.peek()?.change.conflict) clear();
}

function Outdated() {
  return <p class="meta warning">The work has changed since you opened this. Close it to see how; your text stays.</p>;
}

function DraftMessage({ setMessage, ...args }: Pick<SheetProps, "session" | "setMessage"> & { squash?: boolean }) {
  return <DraftButton {...args} onDraft={({ title, body }) => setMessage((typed) => paragraphs(typed, title, body))} />;
}

function Commit({ session, review, outdated, title, message, setMessage, onClose }: SheetProps) {
  const daemon = useDaemon();
  const args = { session, state: review.state, message: message.trim() };
  return (
    <FormSheet
      title={review.merging ? "Conclude the merge" : `Commit ${count(review.uncommitted, "file")}`}
      action="Commit"
      disabled={outdated}
      run={() => change(daemon, "git.commit", args).then(() => onceDone(() => setMessage("")))}
      onClose={onClose}
    >
      <TextArea focused rows={3} label="Commit message" placeholder={title} value={message} onChange={setMessage} />
      <DraftMessage session={session} setMessage={setMessage} />
      {outdated && <Outdated />}
    </FormSheet>
  );
}

function Merge({ session, review, outdated, title, message, setMessage, onClose }: SheetProps) {
  const daemon = useDaemon();
  const { errors = 0, unknown } = daemon.sessions.value.get(session)?.diagnostics ?? {};
  const { activity, state } = daemon.sessions.value.get(session) ?? {};
  const warning =
    errors > 0
      ? `This work has ${count(errors, "error")}.`
      : unknown && "The language servers have not checked all of this work, so it may have errors.";
  const [into, setInto] = useState("");
  const [squash, setSquash] = useState(false);
  const [pushes, setPushes] = useState(false);
  const push = (pushes && !into.trim()) || undefined;
  const args = { session, state: review.state, into: into.trim(), squash, push, message: squash ? message.trim() : "" };
  return (
    <FormSheet
      title="Merge this work"
      action={`${push ? "Merge and push" : "Merge"}${errors > 0 ? " anyway" : ""}`}
      disabled={outdated}
      run={() => change(daemon, "git.merge", args).then(() => onceDone(() => setMessage("")))}
      onClose={onClose}
    >
      {outdated && <Outdated />}
      <Callout level="warning" trouble={warning ? { message: warning } : null} />
      <Callout level="info" trouble={activity && state !== "waiting" ? { message: activity } : null} />
      <div class="list">
        <TextField code label="Into" placeholder={review.base_branch ?? "a branch"} value={into} onChange={setInto} />
        <Checkbox label="Squash into one commit" checked={squash} onChange={setSquash} />
        {review.upstream && !into.trim() && (
          <Checkbox label={`Then push to ${review.upstream}`} checked={pushes} onChange={setPushes} />
        )}
      </div>
      {squash && <TextArea rows={2} label="Commit message" placeholder={title} value={message} onChange={setMessage} />}
      {squash && <DraftMessage squash session={session} setMessage={setMessage} />}
    </FormSheet>
  );
}

function PullRequest({ session, title: sessionTitle, onClose }: SheetProps) {
  const daemon = useDaemon();
  const blank = { title: "", body: "", draft: false };
  const [form, setForm] = useTyped(daemon.key(draftOf(session, "pull")), blank);
  const { title, body, draft } = form;
  return (
    <FormSheet
      title="Pull request"
      action="Push and open"
      run={() =>
        change(daemon, "git.pr", { session, title: title.trim(), body, draft }).then(() =>
          onceDone(() => setForm(blank)),
        )
      }
      onClose={onClose}
    >
      <div class="list">
        <TextField
          focused
          label="Title"
          placeholder={sessionTitle}
          value={title}
          onChange={(title) => setForm({ ...form, title })}
        />
        <Checkbox label="Draft" checked={draft} onChange={(draft) => setForm({ ...form, draft })} />
      </div>
      <TextArea
        rows={3}
        label="Description"
        placeholder="Description"
        value={body}
        onChange={(body) => setForm({ ...form, body })}
      />
      <DraftButton
        pull_request
        session={session}
        onDraft={(drafted) =>
          setForm((typed) => ({
            ...typed,
            title: typed.title || drafted.title,
            body: paragraphs(typed.body, drafted.body),
          }))
        }
      />
    </FormSheet>
  );
}

function More({ session, review, onClose, onStep }: SheetProps & { onStep: (step: Step) => void }) {
  const daemon = useDaemon();
  const action = useAction();
  const askForCheck = (error: unknown) => {
    if (troubleOf(error).advice?.step !== "set_check") throw error;
    onStep("check");
  };
  const check = () => action.run(() => daemon.client.call("check.start", { session }).then(onClose, askForCheck));
  const run = (op: "git.update" | "git.pull" | "git.push" | "git.push_base") => () =>
    action.run(() => change(daemon, op, { session }).then(onClose));
  const known = daemon.sessions.value.get(session);
  const pull = known?.pull_request;
  const hasOwn = !!ownPull(known);
  return (
    <Sheet title="Branch" onClose={onClose}>
      <Callout level="error" trouble={action.trouble} />
      <div class="list">
        {review.base_branch && (
          <button type="button" class="row" disabled={action.busy} onClick={run("git.update")}>
            <Text>{`Update from ${review.base_branch}`}</Text>
          </button>
        )}
        {daemon.client.can("check.start") && (
          <button type="button" class="row" disabled={action.busy} onClick={check}>
            Check the files now
          </button>
        )}
        {known?.check && daemon.client.can("check.set") && (
          <button type="button" class="row" onClick={() => onStep("check")}>
            Change the check…
          </button>
        )}
        {daemon.client.can("git.pull") && (
          <button type="button" class="row" disabled={action.busy} onClick={run("git.pull")}>
            Pull
          </button>
        )}
        <button type="button" class="row" disabled={action.busy} onClick={run("git.push")}>
          Push
        </button>
        {review.unpushed && (
          <button type="button" class="row" disabled={action.busy} onClick={run("git.push_base")}>
            <Text>{`Push ${review.base_branch}`}</Text>
          </button>
        )}
        {pull && (
          <a class="row" href={pathTo(daemon, "pull", session)}>
            <Text>{`Pull request ${pull.summary}`}</Text>
          </a>
        )}
        {hasOwn && review.uncommitted === 0 && (
          <button type="button" class="row" disabled={action.busy} onClick={() => onStep("merge")}>
            Merge without it…
          </button>
        )}
        {review.pull_requests && !hasOwn && (
          <button type="button" class="row" disabled={action.busy} onClick={() => onStep("pr")}>
            Open a pull request…
          </button>
        )}
      </div>
      {!review.pull_requests && known?.mode === "worktree" && (
        <p class="meta hint">Pull requests need the GitHub CLI, gh, which the machine does not have.</p>
      )}
    </Sheet>
  );
}
