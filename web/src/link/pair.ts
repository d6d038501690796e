// Turns a pairing link into a stored machine.

import { randomBytes } from "@noble/hashes/utils.js";
import { Attempt, machineID } from "./attempt";
import type { ChannelKeys } from "./channel";
import { parseInvitation } from "./invitation";
import { iosPlace } from "./ios";
import { forget, load, save } from "./store";
import { LinkError, type LinkState, type RefusalCode } from "./types";

const tries = 3;
const retryMs = 500;
const askAgainMs = 1500;
/** Covers a swallowed WebSocket upgrade and the fall back to SSE. */
const tryWithinMs = 25_000;
/** A machine that has just started may reach its relay a moment after its code is shown. */
const absentWithinMs = 5000;

/**
 * Pairs with the machine that the link names and stores the key. It rejects with a LinkError. While a person at the
 * machine has to confirm it, onWait gets the code for them to compare.
 */
export async function pair(url: string, onWait: (code: string) => void): Promise<void> {
  const { relay, machineKey, secret } = parseInvitation(url);
  if (isMixed(relay) && !isLoopback(relay)) throw mixedContent(relay);
  const id = machineID(machineKey);
  let known = load(id);
  if (!known || !(await stillAdmitted(relay, known))) {
    known = { id, name: "", relay, machineKey, paired: 0, ...known, deviceKey: randomBytes(32) };
    save(known); // before the link is spent, so that the same key can ask again if the answer is lost
  }
  try {
    const keys = { ...known, pairing: { secret, name: deviceName(navigator.userAgent) } };
    const name = await visitWhenConfirmed(relay, keys, onWait);
    save({ ...known, name, relay, paired: Date.now() });
  } catch (error) {
    if (!hasCode(error, "unreachable") && load(id)?.paired === 0) forget(id);
    throw error;
  }
}

/** The wait ends at the latest when the link expires. */
async function visitWhenConfirmed(relay: string, keys: ChannelKeys, onWait: (code: string) => void): Promise<string> {
  for (;;) {
    try {
      return await visit(relay, keys);
    } catch (error) {
      if (!hasCode(error, "confirm")) throw error;
      onWait(error.message);
    }
    await new Promise((done) => setTimeout(done, askAgainMs));
  }
}

/** Pairing twice must not make two devices. But a revoked key may have been stolen, so it never returns. */
async function stillAdmitted(relay: string, keys: ChannelKeys): Promise<boolean> {
  try {
    await visit(relay, keys);
    return true;
  } catch (error) {
    if (hasCode(error, "revoked")) return false;
    throw error;
  }
}

function hasCode(error: unknown, code: RefusalCode): error is LinkError {
  return error instanceof LinkError && error.code === code;
}

/** Opens a channel and closes it. It resolves with the machine's name. */
async function visit(relay: string, keys: ChannelKeys): Promise<string> {
  for (let left = tries - 1; ; left--) {
    const outcome = await visitOnce(relay, keys);
    if (typeof outcome === "string") return outcome;
    if (outcome.kind === "refused") throw outcome.error;
    if (left === 0 || outcome.kind === "machine-offline" || outcome.kind === "sign-in") {
      throw unreachable(outcome, relay);
    }
    await new Promise((done) => setTimeout(done, retryMs));
  }
}

/** Resolves with the machine's name, or with what went wrong. */
function visitOnce(relay: string, keys: ChannelKeys): Promise<string | LinkState> {
  return new Promise((resolve) => {
    let timer = setTimeout(finish, tryWithinMs, { kind: "relay-unreachable" });
    const attempt = new Attempt(relay, keys, {
      onLive: (_, name) => finish(name),
      onData() {},
      onWaiting(state) {
        if (state.kind !== "machine-offline") return;
        clearTimeout(timer);
        timer = setTimeout(finish, absentWithinMs, state);
      },
      onEnd: finish,
    });
    function finish(outcome: string | LinkState): void {
      clearTimeout(timer);
      attempt.close();
      resolve(outcome);
    }
  });
}

function unreachable(state: LinkState, relay: string): LinkError {
  switch (state.kind) {
    case "phone-offline":
      return new LinkError("unreachable", "This phone is offline.", "Connect it, then try again.");
    case "machine-offline":
      return new LinkError("unreachable", "The machine is offline.", "Check that rcd runs there, then try again.");
    case "sign-in":
      return new LinkError("sign-in", "A sign-in stands between this phone and the machine.", "Sign in to go on.");
    default:
      return new LinkError("unreachable", `Nothing answers at ${relay}.`, remedyFor(relay));
  }
}

function remedyFor(relay: string): string {
  if (!isLoopback(relay) || isLoopback(location.origin)) return "Check the network, then try again.";
  const start = "Run rcd reach there with --tailscale, --public-url or --lan, and make a new link.";
  return `That address works only in a browser on the machine itself, and not in every one. ${start}`;
}

const isMixed = (relay: string) => location.protocol === "https:" && relay.startsWith("http:");
const isLoopback = (origin: string) => /^(127\.[\d.]+|\[::1\]|(.+\.)?localhost)$/.test(new URL(origin).hostname);

/** The browser would refuse such a connection without saying why, as if the network were down. */
function mixedContent(relay: string): LinkError {
  return new LinkError(
    "refused",
    `This app is on https, and browsers do not let it reach a machine on plain http (${relay}).`,
    "Give that machine an https address with --tailscale or --public-url. Or open its link by itself, as a second inbox.",
  );
}

/** The order matters: the first match wins, and a browser's user agent also names those that are listed after it. */
const browsers = {
  Edg: "Edge",
  Firefox: "Firefox",
  FxiOS: "Firefox",
  CriOS: "Chrome",
  Chrome: "Chrome",
  Safari: "Safari",
};
const systems = ["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"];

function deviceName(userAgent: string): string {
  const maker = Object.entries(browsers).find(([mark]) => userAgent.includes(mark))?.[1] ?? "Browser";
  const browser = iosPlace() === "home-screen" ? "Home Screen app" : maker;
  const system = systems.find((mark) => userAgent.includes(mark));
  return system ? `${browser} on ${system}` : browser;
}
