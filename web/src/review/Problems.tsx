// What language servers find in a session's files.

import { revision } from "../base/change";
import { useDaemon } from "../base/daemons";
import { pathTo } from "../base/routes";
import type { Diagnostic, DiagnosticReport } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Fold } from "../ui/Fold";
import { count } from "../ui/format";
import { type Query, useQuery } from "../ui/hooks";
import { Exact, Text } from "../ui/Text";

export type Problems = Query<DiagnosticReport | undefined>;

/** How many problems the list shows. The others appear only beside their lines of code. */
const listed = 30;

/** Checks the files as they are now, so a review of the past has none. Paths are those of the review. */
export function useProblems(session: string, checkpoint: number): Problems {
  const { client, sessions } = useDaemon();
  const known = sessions.value.get(session);
  const check = async () => {
    if (checkpoint || !client.can("lsp.check")) return undefined;
    const report = await client.call("lsp.check", { session });
    const diagnostics = report.diagnostics.map((found) => ({ ...found, path: (report.folder ?? "") + found.path }));
    return { ...report, diagnostics };
  };
  return useQuery(check, [known?.state, revision.value, JSON.stringify(known?.diagnostics)]);
}

export function problemsIn({ value }: Problems, path: string): Diagnostic[] {
  return value?.diagnostics.filter((found) => found.path === path) ?? [];
}

/** Counts the problems that the session caused, such as "2 errors, 1 warning". */
export function tally(diagnostics: readonly Diagnostic[]): string {
  const own = diagnostics.filter(({ old }) => !old);
  const errors = own.filter(({ level }) => level === "error").length;
  const others = own.length - errors;
  return [errors > 0 && count(errors, "error"), others > 0 && count(others, "warning")].filter(Boolean).join(", ");
}

export function ProblemText({ problem }: { problem: Diagnostic }) {
  const { level, message, source, code, old } = problem;
  return (
    <p class={`problem ${old ? "old" : level}`}>
      <Text>{message}</Text>
      <span class="meta">
        <Text>{[level, source, code, old && "was there before"].filter(Boolean).join(" · ")}</Text>
      </span>
    </p>
  );
}

export function ProblemList({ session, problems }: { session: string; problems: Problems }) {
  const daemon = useDaemon();
  const report = problems.value;
  if (!report) {
    const remedy = problems.trouble?.message;
    return <Callout level="warning" trouble={remedy ? { message: "The files were not checked.", remedy } : null} />;
  }
  const own = report.diagnostics.filter(({ old }) => !old);
  const old = report.diagnostics.filter(({ old }) => old);
  const { prompt, more = 0 } = report;
  const fix = () => {
    daemon.outbox.add({ op: "session.send", args: { session, text: prompt ?? "" } });
    location.hash = pathTo(daemon, "session", session);
  };
  return (
    <>
      {own.length > 0 && (
        <section class="stack problems" aria-label="Problems">
          <div class="problems-head">
            <h2>{tally(own)}</h2>
            <button type="button" class="button" onClick={fix}>
              Fix these
            </button>
          </div>
          <Rows session={session} diagnostics={own} more={old.length > 0 ? 0 : more} />
        </section>
      )}
      {report.unknown?.map((message) => (
        <Doubt key={message} message={message} />
      ))}
      {own.length === 0 && report.checked.length > 0 && !report.unknown && (
        <p class="meta centered">
          <Text>{`No new problems in ${report.checked.join(", ")}`}</Text>
        </p>
      )}
      {old.length > 0 && (
        <Fold summary={<span class="link">{count(old.length + more, "older problem")}</span>}>
          <Rows session={session} diagnostics={old} more={more} />
        </Fold>
      )}
    </>
  );
}

/** Why a language was not checked is folded, since how to install its server would push the files off the screen. */
function Doubt({ message }: { message: string }) {
  const [what] = message.split(": ", 1);
  return (
    <Fold
      summary={
        <span class="link">
          <Text>{what ?? message}</Text>
        </span>
      }
    >
      <Callout level="info" trouble={{ message }} />
    </Fold>
  );
}

function Rows({ session, diagnostics, more }: { session: string; diagnostics: Diagnostic[]; more: number }) {
  const daemon = useDaemon();
  const left = Math.max(0, diagnostics.length - listed) + more;
  return (
    <div class="list">
      {diagnostics.slice(0, listed).map((problem) => (
        <a class="row" href={pathTo(daemon, "changes", session, "0", problem.path, String(problem.line))}>
          <div class="row-text">
            <p class="meta">
              <Exact>{`${problem.path}:${problem.line}`}</Exact>
            </p>
            <ProblemText problem={problem} />
          </div>
        </a>
      ))}
      {left > 0 && <p class="row meta">and {left.toLocaleString()} more</p>}
    </div>
  );
}
