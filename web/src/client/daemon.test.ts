import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { Daemon } from "./daemon";

test("a partial watch adds to the sessions, and a whole one replaces them", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  globalThis.localStorage = { length: 0, getItem: () => null, setItem() {}, removeItem() {} };
  let events;
  const sent = [];
  const daemon = new Daemon({ id: "m", name: "desk", relay: "" }, (given) => {
    events = given;
    return { send: (line) => sent.push(JSON.parse(line)) > 0 };
  });
  const reconnect = async (sessions, synced) => {
    events.onState({ kind: "relay-unreachable" });
    events.onState({ kind: "live" });
    for (const message of [
      { type: "hello", hello: { protocol: 1, epoch: "e1", seq: 7, capabilities: [] } },
      ...Object.entries(sessions).map(([id, title]) => ({ type: "session", session: { id, title } })),
      ...(synced ? [{ type: "synced", synced }] : []),
    ]) {
      events.onLine(JSON.stringify(message));
      await settle();
    }
    return [sent.at(-1).args.since, ...[...daemon.sessions.value.values()].map(({ title }) => title)];
  };
  assert.deepEqual(await reconnect({ a: "one", b: "two" }, { mark: "1" }), [undefined, "one", "two"]);
  assert.deepEqual(await reconnect({ b: "cut short" }), ["1", "one", "two"]);
  assert.deepEqual(await reconnect({ b: "deux" }, { mark: "2", partial: true }), ["1", "one", "deux"]);
  assert.deepEqual(await reconnect({ b: "deux" }, { mark: "3" }), ["2", "deux"]);
});
