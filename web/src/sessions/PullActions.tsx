import type { ComponentChildren } from "preact";
import { change, question } from "../base/change";
import { useDaemon } from "../base/daemons";
import { homePath, pathTo } from "../base/routes";
import type { Feedback, PullRequest, Session } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { count } from "../ui/format";
import { type Action, useAction } from "../ui/hooks";

export interface PullProps {
  session: Session;
  pull: PullRequest;
}

export interface Offer {
  readonly label: string;
  /** The label on a card, which has room for two words. */
  readonly short: string;
  /** Whether it lands the work, so that the review belongs beside it. */
  readonly lands?: boolean;
  run(): Promise<unknown>;
}

/** What a person can do about a pull request as it stands, the most pressing first. */
export function useOffers({ session: { id: session }, pull }: PullProps): Offer[] {
  const daemon = useDaemon();
  const { state, checks, comments, outside, behind, mending } = pull;
  if (state !== "open") {
    const run = () => change(daemon, "session.remove", { session }, homePath);
    return state === "merged" ? [{ label: "Move to trash", short: "Move to trash", run }] : [];
  }
  const send = (what: Feedback) => () =>
    change(daemon, "pr.send", { session, what }, pathTo(daemon, "session", session));
  const { head, number, summary } = pull;
  const ready = !checks.failed && !checks.running && pull.review !== "changes_requested";
  // A merge on the forge cannot be undone, so one stray tap must not make it.
  const askToMerge = async () => {
    const lines = [pull.title ?? "", summary, `At commit ${head?.slice(0, 7)}`];
    question.value = {
      consent: { question: `Merge pull request #${number}?`, lines, token: "" },
      agree: () => change(daemon, "pr.merge", { session, head }),
    };
  };
  const offers = [
    behind && {
      label: "Pull what someone else pushed",
      short: "Pull",
      run: () => change(daemon, "git.pull", { session }),
    },
    checks.failed &&
      !checks.sent &&
      !mending && { label: "Send the failures to the agent", short: "Send failures", run: send("checks") },
    comments && {
      label: `Send ${count(comments, "comment")} to the agent`,
      short: "Send comments",
      run: send("comments"),
    },
    outside && { label: `Read ${count(outside, "comment")} from outsiders…`, short: "", run: send("outside") },
    head &&
      !behind &&
      !mending &&
      !pull.draft && { label: "Merge…", short: ready ? "Merge…" : "", lands: true, run: askToMerge },
  ];
  return offers.flatMap((offer) => offer || []);
}

export function OfferButton(props: { offer: Offer; action: Action; look: string; children: ComponentChildren }) {
  const { offer, action, look, children } = props;
  return (
    <button type="button" class={look} disabled={action.busy} onClick={() => action.run(offer.run)}>
      {children}
    </button>
  );
}

/** With unpushed, the session has work that the pull request lacks, and the way to that takes the place of Merge. */
export function PullActions({ unpushed, ...props }: PullProps & { unpushed: boolean }) {
  const action = useAction();
  const changes = pathTo(useDaemon(), "changes", props.session.id, "0");
  const review: Offer = { label: "Review and push the new work", short: "", run: async () => location.assign(changes) };
  const all = useOffers(props);
  const offers = unpushed ? [...all.filter(({ lands }) => !lands), review] : all;
  if (offers.length === 0) return null;
  return (
    <footer class="dock stack">
      <Callout level="error" trouble={action.trouble} />
      {offers.map((offer, i) => (
        <OfferButton offer={offer} action={action} look={i === 0 ? "button primary" : "button"} key={offer.label}>
          {offer.label}
        </OfferButton>
      ))}
    </footer>
  );
}
