import { useRef } from "preact/hooks";
import type { Trust } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { FormSheet } from "../ui/Sheet";
import { Exact, Text } from "../ui/Text";

interface Props {
  dir: string;
  trust: Trust;
  /** Closes the sheet, or gives it another trust if the repository has changed meanwhile. */
  onTrust: (token: string) => Promise<unknown>;
  onClose: () => void;
}

/** What a repository would run, before its first use. */
export function TrustSheet({ dir, trust, onTrust, onClose }: Props) {
  const changed = useRef(trust.token).current !== trust.token;
  return (
    <FormSheet
      title="Trust this repository?"
      action={changed ? "Trust it as it is now" : "Trust and open"}
      run={() => onTrust(trust.token)}
      onDone={() => {}}
      onClose={onClose}
    >
      <p class="muted">
        Once <Text>{dir}</Text> is open, these can run on the machine as you, unasked.
      </p>
      <Runnables trust={trust} changed={changed} />
    </FormSheet>
  );
}

export function Runnables({ trust, changed }: { trust: Trust; changed: boolean }) {
  return (
    <>
      {trust.runs.map(({ kind, name, text, omitted }) => (
        <section class="stack" key={`${kind} ${name} ${text}`}>
          <p class="row-text">
            <span class="row-title">
              <Exact>{name}</Exact>
            </span>
            <span class="meta">
              <Text>{kind}</Text>
            </span>
          </p>
          {text && (
            <pre class="command">
              <Exact>{text.replace(/\n$/, "")}</Exact>
            </pre>
          )}
          {omitted && (
            <p class="meta warning">
              <Text>{omitted}</Text>
            </p>
          )}
        </section>
      ))}
      <Callout level="warning" trouble={trust.more ? { message: `${trust.more} more are not shown.` } : null} />
      <Callout level="warning" trouble={changed ? { message: "It changed while you read. Look again." } : null} />
    </>
  );
}
