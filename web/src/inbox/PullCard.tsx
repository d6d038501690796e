import type { ComponentChildren } from "preact";
import { useDaemon } from "../base/daemons";
import { pathTo } from "../base/routes";
import { OfferButton, type PullProps, useOffers } from "../sessions/PullActions";
import { Callout } from "../ui/Callout";
import { Card } from "../ui/Card";
import { Choices } from "../ui/Choices";
import { count } from "../ui/format";
import { useAction } from "../ui/hooks";
import { Text } from "../ui/Text";
import { Dismiss } from "./NewsCards";

/** News of a pull request, with the one thing to do about it. */
export function PullCard({ session, pull, source }: PullProps & { source: ComponentChildren }) {
  const daemon = useDaemon();
  const action = useAction();
  const [offer] = useOffers({ session, pull });
  return (
    <Card
      look={pull.news?.bad ? "failure" : "review"}
      title={`Pull request #${pull.number}`}
      note={pull.comments ? count(pull.comments, "new comment") : undefined}
      source={source}
    >
      <p class="excerpt">
        <Text>{pull.news?.text ?? pull.summary}</Text>
      </p>
      <Callout level="error" trouble={action.trouble} />
      <Choices>
        <Dismiss session={session} />
        {(!offer?.short || offer.lands) && (
          <a class={offer?.short ? "button" : "button tinted"} href={pathTo(daemon, "changes", session.id, "0")}>
            Review
          </a>
        )}
        {offer?.short && (
          <OfferButton offer={offer} action={action} look="button tinted">
            {offer.short}
          </OfferButton>
        )}
      </Choices>
    </Card>
  );
}
