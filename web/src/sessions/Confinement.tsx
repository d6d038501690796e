// What a confined session may reach, and the hosts that it has been kept from.
import { useDaemon } from "../base/daemons";
import type { Confinement, HostReason, Session } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Choices } from "../ui/Choices";
import { Pending } from "../ui/Empty";
import { Facts } from "../ui/Facts";
import { Fold } from "../ui/Fold";
import { count, size } from "../ui/format";
import { useAction, useQuery } from "../ui/hooks";
import { Sheet } from "../ui/Sheet";
import { Exact, Text } from "../ui/Text";

/** A line on the session's screen, for as long as there is a host that a person could allow. */
export function RefusedHosts({ session, onOpen }: { session: Session; onOpen: () => void }) {
  const refused = session.confined?.refused ?? [];
  const newest = refused.at(-1);
  if (!newest) return null;
  return (
    <section class="servers" aria-label="Refused hosts">
      <div class="server">
        <p class="clip">Kept from {refused.length > 1 ? count(refused.length, "host") : <Text>{newest}</Text>}</p>
        <button type="button" class="link" onClick={onOpen}>
          Review
        </button>
      </div>
    </section>
  );
}

export function ConfinementSheet({ session, onClose }: { session: Session; onClose: () => void }) {
  const { client } = useDaemon();
  const refused = session.confined?.refused ?? [];
  // A verdict on a card, or on another device, changes what it may reach too.
  const reach = useQuery(
    () => client.call("confinement.get", { session: session.id }),
    [session.id, refused.join(), session.approvals.length],
  );
  return (
    <Sheet title="What it may reach" onClose={onClose}>
      {refused.toReversed().map((host) => (
        <Refused session={session.id} host={host} onAllowed={reach.reload} key={host} />
      ))}
      {reach.value ? <Reach {...reach.value} /> : <Pending query={reach} />}
    </Sheet>
  );
}

function Refused({ session, host, onAllowed }: { session: string; host: string; onAllowed: () => void }) {
  const { client } = useDaemon();
  const action = useAction();
  const allow = (always: boolean) =>
    action.run(() => client.call("confinement.allow", { session, host, always }).then(onAllowed));
  return (
    <section class="stack" aria-label={host}>
      <p>
        Kept from{" "}
        <code>
          <Exact>{host}</Exact>
        </code>
      </p>
      <Choices>
        <button type="button" class="button" disabled={action.busy} onClick={() => allow(true)}>
          Always for this workspace
        </button>
        <button type="button" class="button primary" disabled={action.busy} onClick={() => allow(false)}>
          Allow for this session
        </button>
      </Choices>
      <Callout level="error" trouble={action.trouble} />
    </section>
  );
}

const reasons: Record<HostReason, string> = {
  session: "This session",
  workspace: "Workspace",
  config: "config.toml",
  model: "Its model",
  registry: "Registries",
};

function Reach({ worktree, reads, hosts, processes, memory, disk }: Confinement) {
  const hostsBy: Record<string, string> = {};
  for (const { name, why } of hosts) {
    const reason = reasons[why] ?? why;
    hostsBy[reason] = hostsBy[reason] ? `${hostsBy[reason]}, ${name}` : name;
  }
  return (
    <>
      <Part title="Hosts" facts={hosts.length > 0 ? hostsBy : { Allowed: "None" }} />
      <Part
        title="Files"
        facts={{ Changes: worktree, Reads: `The system, and ${count(reads.length, "other path")}` }}
      />
      <Fold summary={<span class="link">Show those paths</span>}>
        <pre class="command">
          <Exact>{reads.join("\n")}</Exact>
        </pre>
      </Fold>
      <Part
        title="Limits"
        facts={{
          Processes: processes ? processes.toLocaleString() : "No limit",
          Memory: memory ? size(memory) : "No limit",
          "Private files": disk ? size(disk) : "No limit",
        }}
      />
    </>
  );
}

function Part({ title, facts }: { title: string; facts: Record<string, string> }) {
  return (
    <section class="group">
      <h2>{title}</h2>
      <Facts facts={facts} />
    </section>
  );
}
