import { useDaemon } from "../base/daemons";
import type { DraftArgs, Drafted } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { useAction } from "../ui/hooks";

/** Joins texts as paragraphs, so that a draft never takes the place of what a person has typed. */
export const paragraphs = (...texts: (string | undefined)[]) => texts.filter((text) => text?.trim()).join("\n\n");

export function DraftButton({ onDraft, ...args }: DraftArgs & { onDraft: (drafted: Drafted) => void }) {
  const { client, sessions } = useDaemon();
  const action = useAction();
  if (!sessions.value.get(args.session)?.capabilities?.includes("drafts")) return null;
  const draft = () => action.run(() => client.call("session.draft", args).then(onDraft));
  return (
    <>
      <button type="button" class="button" disabled={action.busy} aria-busy={action.busy} onClick={draft}>
        {action.busy ? "Writing…" : "Let the agent write it"}
      </button>
      <Callout level="error" trouble={action.trouble} />
    </>
  );
}
