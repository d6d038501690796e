import { checkText } from "../frame/checks";
import type { Session } from "../protocol.gen";
import { count } from "../ui/format";

/** The count of a session's errors. There is none only for a session that is clean or was never checked. */
export function errorsText({ diagnostics, state }: Session): string | undefined {
  if (diagnostics?.errors) return count(diagnostics.errors, "error");
  return diagnostics?.unknown && state !== "working" ? "may have errors" : undefined;
}

/** That count and the check's result, as they are shown after the session's state. */
export function ErrorCount({ session }: { session: Session }) {
  const { check, diagnostics } = session;
  return (
    <>
      <Verdict text={check && checkText(check)} bad={check?.state === "failed" && !check.stale} />
      <Verdict text={errorsText(session)} bad={!!diagnostics?.errors} />
    </>
  );
}

function Verdict({ text, bad }: { text?: string; bad: boolean }) {
  if (!text) return null;
  return (
    <>
      {" · "}
      <span class={bad ? "error-count" : undefined}>{text}</span>
    </>
  );
}
