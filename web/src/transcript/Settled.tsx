import { useDaemon } from "../base/daemons";
import type { Daemon } from "../client/daemon";
import { DetailView } from "../content/DetailView";
import { Elsewhere } from "../content/Elsewhere";
import { RuleView } from "../content/RuleView";
import type { Approval, ApprovalState, Item } from "../protocol.gen";
import { Fold } from "../ui/Fold";
import { Text } from "../ui/Text";
import { Line } from "./Line";

const settlements: Record<ApprovalState, string> = {
  open: "Waiting for your answer below",
  allowed: "Allowed",
  denied: "Denied",
  expired: "Denied",
  closed: "Closed without an answer",
};

function settlementOf({ kind, state, verdict, edited, by }: Approval): string {
  if (state === "closed" && by) return "Answered"; // at the desk, and the agent has not yet shown how
  if (kind === "question" && verdict) return verdict === "deny" ? "Skipped" : "Answered";
  if (kind === "plan" && verdict) return verdict === "deny" ? "Plan sent back" : "Plan approved";
  if (verdict === "allow_with_edits") return "Allowed, with later edits,";
  if (verdict === "allow_always") return "Always allowed";
  return edited ? "Edited and allowed" : (settlements[state] ?? state);
}

/** How an approval ended, and who decided. */
export function verdictText(daemon: Daemon, approval: Approval): string {
  const { by, reason, answers } = approval;
  const said = reason || answers?.flat().join(", ");
  return `${settlementOf(approval)}${by ? ` by ${daemon.who(by)}` : ""}${said ? `: ${said}` : ""}`;
}

/** A question, a plan, or an approval whose call is not in the transcript. */
export function Settled({ item, approval }: { item: Item; approval: Approval }) {
  const { state, answers, questions, edited } = approval;
  const verdict = verdictText(useDaemon(), approval);
  // No call's row stands above a host's verdict to say what it is about.
  const text = approval.tool === "Network" ? `${approval.summary} · ${verdict}` : verdict;
  const icon = state === "open" ? "clock" : state === "allowed" ? "check" : "close";
  const note = item.delivery_unknown ? "Delivery unknown" : undefined;
  return (
    <Fold class={`verdict ${state}`} summary={<Line icon={icon} text={text} note={note} />}>
      {questions?.map((question, i) => (
        <div class="plain" dir="auto">
          <p class="muted">
            <Text>{question.text}</Text>
          </p>
          <Text>{answers?.[i]?.join(", ") ?? ""}</Text>
        </div>
      )) ?? <DetailView detail={approval.detail} dir={approval.dir} />}
      {edited && <p class="meta">What ran instead</p>}
      {edited && <DetailView detail={edited} dir={approval.dir} />}
      <Terms approval={approval} />
    </Fold>
  );
}

/** What came with a verdict. */
export function Terms({ approval }: { approval: Approval }) {
  const { verdict, rule, reason } = approval;
  return (
    <>
      <Elsewhere approval={approval} />
      {verdict === "allow_always" && rule && <RuleView rule={rule} />}
      {verdict === "allow_with_edits" && <p class="meta">The agent may edit files without asking.</p>}
      {reason && (
        <p class="plain">
          <Text>{reason}</Text>
        </p>
      )}
    </>
  );
}
