import type { AskingProps } from "./asking";
import { PlanCard } from "./PlanCard";
import { QuestionCard } from "./QuestionCard";
import { ToolCard } from "./ToolCard";

/** An open approval, of any kind. */
export function ApprovalCard(props: AskingProps) {
  const { kind } = props.approval;
  if (kind === "question") return <QuestionCard {...props} />;
  return kind === "plan" ? <PlanCard {...props} /> : <ToolCard {...props} />;
}
