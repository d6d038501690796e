import { useMemo } from "preact/hooks";
import { LineCells } from "../diff/LineCells";
import { parseDiff } from "../diff/parse";
import type { Detail } from "../protocol.gen";
import { Markdown } from "../transcript/Markdown";
import { type ShownBody, useBody } from "../transcript/useBody";
import { Exact } from "../ui/Text";

/** What a tool call does. */
export function DetailView({ detail }: { detail: Detail }) {
  return <ShownDetail detail={detail} body={useBody(detail.body)} />;
}

export function ShownDetail({ detail, body }: { detail: Detail; body: ShownBody }) {
  return (
    <>
      {detail.kind === "diff" ? (
        <Diff text={body.text} />
      ) : detail.kind === "markdown" ? (
        <div class="document">
          <Markdown text={body.text} />
        </div>
      ) : (
        <pre class="command">
          <Exact>{body.text}</Exact>
        </pre>
      )}
      {body.rest}
      {detail.notes?.map((note) => (
        <p class="meta plain" key={note}>
          <Exact>{note}</Exact>
        </p>
      ))}
    </>
  );
}

function Diff({ text }: { text: string }) {
  return useMemo(() => {
    const { head, lines } = parseDiff(text);
    // The old name tells nothing more unless it differs.
    const [before, after] = head.map((line) => line.slice(4));
    const names = head.length === 2 && (before === after || before === "/dev/null") ? after : head.join("\n");
    return (
      <div class="lines framed">
        <p class="lines-head">
          <Exact>{names ?? ""}</Exact>
        </p>
        {lines.map((line) => (
          <div class={`line ${line.kind}`}>
            <LineCells line={line} />
          </div>
        ))}
      </div>
    );
  }, [text]);
}
