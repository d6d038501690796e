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
    sent.push(JSON.parse(events.firstLine()));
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

/** A daemon whose link has just become live, and a way to give it a message. */
function greeted(t) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  globalThis.localStorage = { length: 0, getItem: () => null, setItem() {}, removeItem() {} };
  let events;
  const daemon = new Daemon({ id: "m", name: "desk", relay: "" }, (given) => {
    events = given;
    return { send: () => assert.fail("the watch has gone already") };
  });
  const watch = JSON.parse(events.firstLine());
  const say = (message) => events.onLine(JSON.stringify(message));
  events.onState({ kind: "live" });
  say({ type: "hello", hello: { protocol: 1, epoch: "e1", seq: 7, capabilities: [] } });
  return { daemon, watch, say };
}

test("a request is shown before the list is whole, which is not yet called live", (t) => {
  const { daemon, say } = greeted(t);
  const shown = () => [daemon.live.value, ...daemon.sessions.value.keys()];
  say({ type: "session", session: { id: "asking", approvals: [{ id: "a" }] } });
  say({ type: "session", session: { id: "quiet", approvals: [] } });
  assert.deepEqual(shown(), [false, "asking"]);
  say({ type: "synced", synced: { mark: "1" } });
  assert.deepEqual(shown(), [true, "asking", "quiet"]);
});

test("the refusal of a watch that went ahead of the hello is shown", (t) => {
  const { daemon, watch, say } = greeted(t);
  say({ type: "receipt", receipt: { id: watch.id, seq: 7, error: { message: "no" } } });
  assert.deepEqual(daemon.warnings.value, [{ message: "no" }]);
});
