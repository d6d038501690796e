// The link's timing, on a mock clock. The real transport talks to a scripted machine, and a relay that ignores what a
// hello holds for the machine, as the first release does.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { ed25519, x25519 } from "@noble/curves/ed25519.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, randomBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { encode, headerLength, type } from "../transport/wire";
import { connect } from "./lines";
import { Cipher } from "./noise";
import { save } from "./store";
import type { LinkState } from "./types";

const seed = randomBytes(32);
const machineKey = ed25519.getPublicKey(seed);
const none = new Uint8Array(0);

/** The responder's half of Noise IK. */
function respond(frame: Uint8Array) {
  const [own, fresh] = [ed25519.utils.toMontgomerySecret(seed), randomBytes(32)];
  let hash = utf8ToBytes("Noise_IK_25519_ChaChaPoly_SHA256");
  let keys = hash;
  const absorb = (data: Uint8Array) => {
    hash = sha256(concatBytes(hash, data));
    return data;
  };
  const mix = (material: Uint8Array) => {
    keys = hkdf(sha256, material, keys.subarray(0, 32), none, 64);
    return new Cipher(keys.subarray(32));
  };
  absorb(concatBytes(utf8ToBytes("rcd channel"), frame.subarray(0, 2)));
  absorb(x25519.getPublicKey(own));
  const ephemeral = absorb(frame.subarray(2, 34));
  const device = mix(x25519.getSharedSecret(own, ephemeral)).open(frame.subarray(34, 82), hash);
  absorb(frame.subarray(34, 82));
  mix(x25519.getSharedSecret(own, device));
  absorb(frame.subarray(82));
  const reply = absorb(x25519.getPublicKey(fresh));
  mix(x25519.getSharedSecret(fresh, ephemeral));
  const tag = mix(x25519.getSharedSecret(fresh, device)).seal(none, hash);
  const sealer = mix(none);
  return { answer: concatBytes(Uint8Array.of(0), reply, tag), sealer, opener: new Cipher(keys.subarray(0, 32)) };
}

/** A relay or a machine that is down closes nothing: it only falls silent. */
async function liveLink(t: TestContext) {
  const world = { relay: true, machine: true, onLine: true, sent: 0, state: null as LinkState | null };
  class Socket {
    bufferedAmount = 0;
    onmessage = (_: { data: ArrayBuffer }) => {};
    private ciphers: ReturnType<typeof respond> | undefined;

    constructor() {
      this.reply(type.challenge);
    }

    send(frame: Uint8Array) {
      world.sent++;
      if (!world.relay) return;
      if (frame[0] === type.hello) for (const kind of [type.welcome, type.open]) this.reply(kind);
      if (frame[0] === type.ping) this.reply(type.pong);
      if (frame[0] !== type.data || !world.machine) return;
      if (this.ciphers) {
        const [kind] = this.ciphers.opener.open(frame.subarray(headerLength));
        this.reply(type.data, this.ciphers.sealer.seal(Uint8Array.of(kind === 3 ? 4 : kind))); // pong, hello or data
      } else {
        this.ciphers = respond(frame.subarray(headerLength));
        this.reply(type.data, this.ciphers.answer);
      }
    }

    close() {}

    private reply(kind: number, payload?: Uint8Array) {
      if (world.relay) queueMicrotask(() => this.onmessage({ data: encode(kind, payload).buffer }));
    }
  }
  const [stored, page] = [new Map(), Object.assign(new EventTarget(), { hidden: false })];
  const globals = {
    WebSocket: Socket,
    fetch: () => new Promise(() => {}),
    document: page,
    navigator: world,
    addEventListener: page.addEventListener.bind(page),
    localStorage: { getItem: stored.get.bind(stored), setItem: stored.set.bind(stored) },
  };
  for (const [name, value] of Object.entries(globals)) {
    Object.defineProperty(globalThis, name, { value, configurable: true });
  }
  t.mock.timers.enable({ apis: ["setTimeout", "setInterval", "Date"], now: 1e12 });
  const mocked = setTimeout; // Node 20's mock never fires a timer that has no delay
  Object.assign(globalThis, { setTimeout: (run: () => void, ms = 0, ...rest: []) => mocked(run, ms, ...rest) });
  save({ id: "desk", name: "desk", relay: "http://relay.test", machineKey, deviceKey: randomBytes(32), paired: 1 });
  const link = connect("desk", {
    firstLine: () => "{}",
    onLine() {},
    onState: (state) => Object.assign(world, { state }),
  });
  t.after(() => link.close());

  /** Lets time pass, and returns the state that is then shown. */
  async function after(ms: number) {
    for (let passed = 0; passed < ms; passed += 100) {
      t.mock.timers.tick(100);
      await new Promise(setImmediate);
    }
    return world.state?.kind;
  }
  function setHidden(hidden: boolean) {
    page.hidden = hidden;
    page.dispatchEvent(new Event("visibilitychange"));
  }
  assert.equal(await after(500), "live");
  return { world, after, setHidden };
}

const outages = {
  "machine-offline": { machine: false },
  "relay-unreachable": { relay: false },
  "phone-offline": { relay: false, onLine: false },
};

for (const [kind, outage] of Object.entries(outages)) {
  test(`a visible page knows of ${kind} within ten seconds, and recovers by itself`, async (t) => {
    const { world, after } = await liveLink(t);
    for (const quietMs of [60_000, 1100, 2900]) {
      assert.equal(await after(quietMs), "live");
      Object.assign(world, outage);
      assert.equal(await after(10_000), kind);
      assert.equal(await after(120_000), kind);
      Object.assign(world, { relay: true, machine: true, onLine: true });
      assert.equal(await after(30_000), "live");
    }
  });
}

test("a hidden page sends only heartbeats, and probes as soon as it returns", async (t) => {
  const { world, after, setHidden } = await liveLink(t);
  setHidden(true);
  world.sent = 0;
  assert.equal(await after(100_000), "live");
  assert.equal(world.sent, 4);
  world.machine = false;
  setHidden(false);
  assert.equal(await after(3200), "machine-offline");
});
