// What the repository's remote and its forge add to New session.
import { useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { replaceRoute } from "../base/navigation";
import { pathTo } from "../base/routes";
import { troubleOf } from "../client/trouble";
import type { NewSessionArgs, Trust } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Pending } from "../ui/Empty";
import { TextField } from "../ui/fields";
import { count } from "../ui/format";
import { useAction, useQuery } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { FormSheet, Sheet } from "../ui/Sheet";
import { Text } from "../ui/Text";
import { Runnables } from "./TrustSheet";

interface ForgeProps {
  /** The session as the form describes it. */
  args: NewSessionArgs;
  onBase: (base: string) => void;
  onStarted: () => void;
}

export function FromForge(props: ForgeProps) {
  const { client } = useDaemon();
  const [choosing, setChoosing] = useState(false);
  if (!client.can("forge.issues")) return null;
  return (
    <>
      <Behind {...props} key={props.args.dir} />
      <button type="button" class="link" onClick={() => setChoosing(true)}>
        From an issue or pull request
        <Icon name="forward" />
      </button>
      {choosing && (
        // The sheets have forms of their own, which must not submit the one around them.
        <div onSubmit={(event) => event.stopPropagation()}>
          <Starting {...props} onClose={() => setChoosing(false)} />
        </div>
      )}
    </>
  );
}

function Behind({ args: { dir, base, branch }, onBase }: ForgeProps) {
  const { client } = useDaemon();
  const { upstream, commits } = useQuery(() => client.call("git.lag", { dir }), [dir]).value ?? {};
  if (!upstream || !commits || base || branch) return null;
  return (
    <Callout level="info" trouble={{ message: `The branch is ${count(commits, "commit")} behind ${upstream}.` }}>
      <button type="button" class="link" onClick={() => onBase(upstream)}>
        Start from there
      </button>
    </Callout>
  );
}

interface Asked {
  readonly issue: string;
  readonly trust: Trust;
  /** An answer was given already, and it has changed since. */
  readonly changed: boolean;
}

function Starting({ args, onStarted, onClose }: ForgeProps & { onClose: () => void }) {
  const daemon = useDaemon();
  const [asked, setAsked] = useState<Asked>();
  const start = async (issue: string, token?: string) => {
    try {
      const { id, warning } = await daemon.client.call("session.new", { ...args, issue, trust: token });
      daemon.sessionWarnings.set(id, warning);
      onStarted();
      replaceRoute(pathTo(daemon, "session", id));
    } catch (error) {
      const trust = troubleOf(error).advice?.trust;
      if (!trust) throw error;
      setAsked({ issue, trust, changed: !!token });
    }
  };
  if (!asked) return <Choosing dir={args.dir} start={start} onClose={onClose} />;
  return (
    <FormSheet
      danger
      title="Trust a stranger’s work?"
      action={asked.changed ? "Trust it as it is now" : "Trust and start"}
      run={() => start(asked.issue, asked.trust.token)}
      onDone={() => {}}
      onClose={onClose}
    >
      <p class="muted">
        This is by someone with no write access. These would be read, or can run on the machine as you.
      </p>
      <Runnables trust={asked.trust} changed={asked.changed} />
    </FormSheet>
  );
}

function Choosing(props: { dir?: string; start: (issue: string) => Promise<void>; onClose: () => void }) {
  const { dir, start, onClose } = props;
  const { client } = useDaemon();
  const open = useQuery(() => client.call("forge.issues", { dir }), [dir]);
  const action = useAction();
  const [typed, setTyped] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    if (typed.trim()) void action.run(() => start(typed));
  };
  return (
    <Sheet title="Start from" onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <div class="list">
          <TextField code label="Number" placeholder="or a link" value={typed} onChange={setTyped} />
        </div>
        {typed.trim() && (
          <button type="submit" class="button primary" disabled={action.busy}>
            Start from that
          </button>
        )}
      </form>
      {action.busy && <p class="loading">Starting…</p>}
      <Callout level="error" trouble={action.trouble} />
      {!open.value && <Pending query={open} />}
      {open.value?.issues.length === 0 && <p class="muted centered">None is open.</p>}
      <div class="list">
        {open.value?.issues.map(({ number, title, author, pull_request }) => (
          <button
            type="button"
            class="row"
            key={number}
            disabled={action.busy}
            onClick={() => action.run(() => start(String(number)))}
          >
            <span class="row-text">
              <span class="row-title">
                <Text>{title}</Text>
              </span>
              <span class="meta">
                <Text>{`${pull_request ? "Pull request" : "Issue"} #${number} by ${author}`}</Text>
              </span>
            </span>
          </button>
        ))}
      </div>
      {open.value?.more && <p class="meta centered">For an older one, type its number.</p>}
    </Sheet>
  );
}
