import type { Daemon } from "../client/daemon";
import type { Trouble } from "../client/trouble";
import { protocolVersion } from "../protocol.gen";
import { ChangeOutcome } from "../review/ChangeOutcome";
import { Callout } from "../ui/Callout";
import { moment } from "../ui/format";
import { useDaemon } from "./daemons";
import { pathTo } from "./route";

/** What must be said on every screen. Banners push the content down and never cover it. */
export function Banners() {
  const daemon = useDaemon();
  const outage = outageOf(daemon);
  return (
    <div class="banners">
      {outage && (
        <Callout level="warning" trouble={outage}>
          <button type="button" class="link" onClick={() => daemon.client.retry()}>
            Retry
          </button>
        </Callout>
      )}
      {daemon.newDevices.value.map(({ id, name, first_seen }) => (
        <Callout
          key={id}
          level="info"
          trouble={{ message: `${name} was paired at ${moment(first_seen)}.` }}
          onDismiss={() => daemon.acknowledgeDevice(id)}
        >
          <a class="link" href={pathTo(daemon, "devices")}>
            Devices
          </a>
        </Callout>
      ))}
      {daemon.warnings.value.map((warning) => (
        <Callout key={warning.message} level="warning" trouble={warning} onDismiss={() => daemon.dismiss(warning)} />
      ))}
      <ChangeOutcome />
    </div>
  );
}

function outageOf(daemon: Daemon): Trouble | null {
  if (daemon.live.value) return null;
  const link = daemon.client.link.value;
  const known = daemon.machine.value !== null;
  const remedy = known ? "This is the last known state. What you send will wait." : undefined;
  switch (link.kind) {
    case "phone-offline":
      return { message: "This phone is offline.", remedy };
    case "relay-unreachable":
      return { message: "The relay is unreachable.", remedy };
    case "machine-offline":
      return { message: `The machine is offline${link.since ? ` since ${moment(link.since)}` : ""}.`, remedy };
  }
  const protocol = daemon.client.hello.value?.protocol ?? protocolVersion;
  if (protocol > protocolVersion) {
    return { message: "This app is too old for the machine.", remedy: "Update the relay that serves it, and reload." };
  }
  if (protocol < protocolVersion) {
    return { message: "The machine’s rcd is too old for this app.", remedy: "Update rcd there." };
  }
  return known ? { message: "Reconnecting…", remedy } : null;
}
