import { useEffect } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { route } from "../base/navigation";
import { pathTo } from "../base/routes";
import type { Daemon } from "../client/daemon";
import type { Trouble } from "../client/trouble";
import { protocolVersion } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { moment } from "../ui/format";
import { useLasting } from "../ui/hooks";
import { forgetEnded } from "./dismissed";
import { Notice, named } from "./Notice";
import { Reconnect } from "./Reconnect";

/** A reconnection quicker than this gets no banner, which would only shake the page. States already read "Was …". */
const quietMs = 2000;

/** What must be said of a machine on every screen. Banners push the content down and never cover it. */
export function Banners() {
  const daemon = useDaemon();
  const slow = useLasting(!daemon.live.value, quietMs);
  const outage = daemon.live.value ? null : outageOf(daemon, slow);
  useEffect(() => {
    if (daemon.live.value) forgetEnded(daemon);
  }, [daemon.live.value, daemon.machine.value]);
  if (daemon.refusal.value) {
    return (
      <Notice level="error" trouble={{ message: daemon.refusal.value.message }}>
        <a class="link" href={pathTo(daemon)}>
          Pair again
        </a>
      </Notice>
    );
  }
  return (
    <>
      {outage && (
        <Notice level="warning" trouble={outage}>
          <Reconnect daemon={daemon} />
        </Notice>
      )}
      {daemon.newDevices.value.map(({ id, name, first_seen }) => (
        <Callout
          key={id}
          level="info"
          trouble={named(daemon, { message: `${name} was paired at ${moment(first_seen)}.` })}
          onDismiss={() => daemon.acknowledgeDevice(id)}
        >
          <a class="link" href={pathTo(daemon, "devices")}>
            See
          </a>
        </Callout>
      ))}
      {daemon.warnings.value.map((warning) => (
        <Callout
          key={warning.message}
          level="warning"
          trouble={named(daemon, warning)}
          onDismiss={() => daemon.dismiss(warning)}
        />
      ))}
    </>
  );
}

/** Whoever comes by one of these ways has never heard of a relay. Each names what must hold. */
const needs: Record<string, string> = {
  tailscale: "Is it awake, is rcd running, and is Tailscale on, there and on this phone?",
  funnel: "Is it awake, is rcd running, and is Tailscale on there?",
  tunnel: "Is it awake, is rcd running, and is its tunnel or proxy up?",
  lan: "Is it awake, is rcd running, and is this phone on its network?",
  local: "Is it awake, and is rcd running?",
};

function unreachable({ machine, paired }: Daemon): string {
  const addresses = machine.value?.bridge.addresses ?? [];
  const need = needs[addresses.find(({ url }) => url === paired.relay)?.kind ?? ""];
  if (need) return `The machine does not answer. ${need}`;
  const hasRelay = addresses.some(({ kind }) => kind === "relay");
  return hasRelay ? "The relay is unreachable." : "The machine does not answer at its address.";
}

function outageOf(daemon: Daemon, slow: boolean): Trouble | null {
  const link = daemon.client.link.value;
  const asOf = daemon.asOf.value;
  const typesKeys = route.value.screen === "terminal" || route.value.screen === "login"; // and those never wait
  const remedy = asOf && !typesKeys ? `This is the state as of ${moment(asOf)}. What you send will wait.` : undefined;
  switch (link.kind) {
    case "phone-offline":
      return { message: "This phone is offline.", remedy };
    case "relay-unreachable":
      return { message: unreachable(daemon), remedy };
    case "sign-in":
      return { message: "The machine’s address is behind a sign-in.", remedy };
    case "machine-offline":
      return { message: `The machine is offline${link.since ? ` since ${moment(link.since)}` : ""}.`, remedy };
  }
  const protocol = daemon.client.hello.value?.protocol ?? protocolVersion;
  if (protocol > protocolVersion) {
    return { message: "This app is too old for the machine.", remedy: "Update the rcd that serves it, and reload." };
  }
  if (protocol < protocolVersion) {
    return { message: "The machine’s rcd is too old for this app.", remedy: "Update rcd there." };
  }
  return slow ? { message: "Connecting…", remedy } : null;
}
