import { useDaemon } from "../app/daemons";
import { DetailView } from "../approval/DetailView";
import type { Approval, ApprovalState, Body, Item, Outcome, Tool, ToolStatus, Turn } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Fold } from "../ui/Fold";
import { capitalized, moment, usageText } from "../ui/format";
import { Icon, type IconName } from "../ui/Icon";
import { Output } from "../ui/Output";
import { Text } from "../ui/Text";
import { Markdown } from "./Markdown";
import type { Row } from "./rows";
import { stepBytes, useBody } from "./useBody";

export function ItemRow({ row: { first: item, parts } }: { row: Row }) {
  if (item.tool) return <ToolCall item={item} tool={item.tool} />;
  if (item.approval) return <Settled item={item} approval={item.approval} />;
  if (item.turn) return <TurnEnd item={item} turn={item.turn} />;
  if (item.kind === "user") return <Prompt item={item} />;
  if (item.kind === "text") return <Prose parts={parts} />;
  if (item.kind === "thinking") return <Thought parts={parts} />;
  return <Notice item={item} />; // also any kind that this app is too old to know
}

function bodyOf(item: Item): Body {
  return { text: item.text, ref: item.text_ref };
}

function Prompt({ item }: { item: Item }) {
  const daemon = useDaemon();
  const { text, rest } = useBody(bodyOf(item));
  const sender = item.by && (daemon.isThisDevice(item.by.device) ? "You" : item.by.name);
  return (
    <div class="prompt">
      <div class="bubble plain" dir="auto">
        <Text>{text}</Text>
      </div>
      {rest}
      <p class="meta">
        {sender && <Text>{`${sender} · `}</Text>}
        {moment(item.at)} · {item.delivery_unknown ? <span class="warning">Delivery unknown</span> : "Delivered"}
      </p>
    </div>
  );
}

function Prose({ parts }: { parts: Item[] }) {
  // Parts are cut small enough to come inline. Only a text in one piece can be by reference.
  const { text, rest } = useBody({ text: parts.map((part) => part.text).join(""), ref: parts[0]?.text_ref }, stepBytes);
  return (
    <div class="prose" aria-busy={parts.some((part) => part.streaming)}>
      <Markdown text={text} />
      {rest}
    </div>
  );
}

function Thought({ parts }: { parts: Item[] }) {
  const label = parts.some((part) => part.streaming) ? "Thinking…" : "Thought";
  return (
    <Fold class="thought" summary={<Line icon="thought" text={label} />}>
      <Prose parts={parts} />
    </Fold>
  );
}

function Line({ icon, text, note }: { icon: IconName; text: string; note?: string }) {
  return (
    <>
      <Icon name={icon} />
      <span class="clip">
        <Text>{text}</Text>
      </span>
      {note && (
        <span class="note">
          <Text>{note}</Text>
        </span>
      )}
    </>
  );
}

const toolLooks: Record<ToolStatus, { icon: IconName; note?: string }> = {
  running: { icon: "clock" },
  done: { icon: "check" },
  failed: { icon: "alert", note: "Failed" },
  denied: { icon: "close", note: "Not run" },
  unknown: { icon: "alert", note: "Result unknown" },
};

function ToolCall({ item, tool }: { item: Item; tool: Tool }) {
  const look = toolLooks[tool.status] ?? toolLooks.unknown;
  return (
    <Fold class={`tool ${tool.status}`} summary={<Line {...look} text={item.text || tool.name} />}>
      <DetailView detail={tool.detail} />
      {tool.output?.text && <ToolOutput body={tool.output} />}
    </Fold>
  );
}

function ToolOutput({ body }: { body: Body }) {
  const { text, rest } = useBody(body);
  return (
    <>
      <Output>
        <Text>{text}</Text>
      </Output>
      {rest}
    </>
  );
}

const settlements: Partial<Record<ApprovalState, string>> = {
  allowed: "Allowed",
  denied: "Denied",
  expired: "Denied: nobody answered",
  closed: "Closed without an answer",
};

function Settled({ item, approval }: { item: Item; approval: Approval }) {
  const daemon = useDaemon();
  const verdict = approval.edited ? "Edited and allowed" : (settlements[approval.state] ?? approval.state);
  const text = `${verdict}${approval.by ? ` by ${daemon.who(approval.by)}` : ""}${approval.reason ? `: ${approval.reason}` : ""}`;
  const note = item.delivery_unknown ? "Delivery unknown" : undefined;
  return (
    <Fold
      class={`verdict ${approval.state}`}
      summary={<Line icon={approval.state === "allowed" ? "check" : "close"} text={text} note={note} />}
    >
      <DetailView detail={approval.detail} />
      {approval.edited && <p class="meta">What ran instead</p>}
      {approval.edited && <DetailView detail={approval.edited} />}
      {approval.reason && (
        <p class="plain">
          <Text>{approval.reason}</Text>
        </p>
      )}
    </Fold>
  );
}

const outcomes: Record<Outcome, string> = {
  done: "Done",
  interrupted: "Interrupted",
  failed: "The turn failed",
  cut: "The turn was cut short",
};

function TurnEnd({ item, turn }: { item: Item; turn: Turn }) {
  const failed = turn.outcome === "failed" || turn.outcome === "cut";
  return (
    <>
      {failed && item.text && <Callout level="error" trouble={{ message: capitalized(item.text) }} />}
      <p class={`turn-end meta ${turn.outcome}`}>
        {outcomes[turn.outcome] ?? turn.outcome}
        {turn.usage && ` · ${usageText(turn.usage)}`}
      </p>
    </>
  );
}

function Notice({ item }: { item: Item }) {
  const { text, rest } = useBody(bodyOf(item));
  return (
    <div class={`notice ${item.level ?? "info"}`}>
      <p class="plain">
        <Text>{text}</Text>
      </p>
      {rest}
    </div>
  );
}
