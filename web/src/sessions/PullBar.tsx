import { useDaemon } from "../base/daemons";
import { pathTo } from "../base/routes";
import type { Session } from "../protocol.gen";
import { Text } from "../ui/Text";

/** How a session's pull request stands, above its conversation. */
export function PullBar({ session: { id, pull_request: pull } }: { session: Session }) {
  const daemon = useDaemon();
  if (!pull) return null;
  return (
    <section class="servers" aria-label="Pull request">
      <div class="server">
        <p class="clip">
          <Text>{pull.summary}</Text>
        </p>
        <a class="link" href={pathTo(daemon, "pull", id)}>
          Details
        </a>
      </div>
    </section>
  );
}
