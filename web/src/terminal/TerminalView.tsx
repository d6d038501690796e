import type { ComponentChildren } from "preact";
import type { Trouble } from "../client/trouble";
import { Callout } from "../ui/Callout";
import { count, sentence } from "../ui/format";
import { Sheet } from "../ui/Sheet";
import { adoptStyle } from "./adoptedStyle";
import type { Status } from "./attachment";
import { Copyable } from "./Copyable";
import { KeyRow, keepFocus } from "./KeyRow";
import rules from "./terminal.css" with { type: "text" };
import type { Terminal } from "./useTerminal";
import { WebLink } from "./WebLink";

adoptStyle(rules);

interface Props {
  terminal: Terminal;
  /** The session whose servers a link to localhost leads to. A login has none. */
  session?: string;
  /** What is offered once the program has ended. */
  children: ComponentChildren;
}

/** A terminal with its keys, and what must be said of its link. */
export function TerminalView({ terminal, session, children }: Props) {
  const { status, selection, link, closeLink } = terminal;
  const over = status.kind === "ended" || status.kind === "refused";
  return (
    <>
      <div class={`terminal-box ${status.kind}`}>
        <div class="terminal-frame" ref={terminal.frame} />
        {/* It lies over the terminal, which would otherwise change its size with every hiccup. */}
        <div class="terminal-notice">
          <Callout level="warning" trouble={over ? null : noticeOf(terminal)} />
        </div>
        {status.kind === "connecting" && <p class="loading">Connecting…</p>}
      </div>
      {selection ? <Selection terminal={terminal} /> : !over && <KeyRow terminal={terminal} />}
      {over && (
        <div class="dock stack">
          <Ending status={status} />
          {children}
        </div>
      )}
      {link && (
        <Sheet title="Link" onClose={closeLink}>
          <Copyable text={link} label="Copy" onCopied={closeLink} />
          <WebLink url={link} session={session} onClick={closeLink} />
        </Sheet>
      )}
    </>
  );
}

function noticeOf({ status, dropped, tooLong }: Terminal): Trouble | null {
  if (tooLong) return { message: "That paste is over 1 MiB, and was not sent.", remedy: "Paste it in parts." };
  const unsent = dropped > 0 && `${count(dropped, "key")} not sent.`;
  if (status.kind !== "lost" && status.kind !== "silent") return unsent ? { message: unsent } : null;
  return {
    message: status.kind === "lost" ? "Disconnected. Reconnecting…" : "The machine is not answering.",
    remedy: unsent || "Keys are not sent until it is back.",
  };
}

function Ending({ status }: { status: Extract<Status, { kind: "ended" | "refused" }> }) {
  if (status.kind === "refused") return <Callout level="error" trouble={status.trouble} />;
  const { exit } = status;
  // With no code the text says who closed the terminal, or why this device may no longer use it.
  const message = exit?.code === undefined ? sentence(exit?.text ?? "This terminal has ended.") : `Ended: ${exit.text}`;
  return <Callout level={exit && exit.code !== 0 ? "warning" : "info"} trouble={{ message }} />;
}

function Selection({ terminal: { display, selection } }: { terminal: Terminal }) {
  const clear = () => display?.clearSelection();
  return (
    <div class="selection-bar" role="toolbar" aria-label="Selection" onMouseDown={keepFocus}>
      <Copyable text={selection} label="Copy" onCopied={clear} />
      <button type="button" class="link" onClick={() => display?.selectAll()}>
        Select all
      </button>
      <button type="button" class="link" onClick={clear}>
        Cancel
      </button>
    </div>
  );
}
