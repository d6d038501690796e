import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { Client } from "./client";
import { Outbox } from "./outbox";
import { liveWindow, Transcript } from "./transcript";

let stored;
let quota;
beforeEach(() => {
  stored = new Map();
  quota = Number.POSITIVE_INFINITY;
  globalThis.localStorage = {
    get length() {
      return stored.size;
    },
    key: (i) => [...stored.keys()][i],
    getItem: (key) => stored.get(key) ?? null,
    removeItem: (key) => stored.delete(key),
    setItem(key, value) {
      if (value.length > quota) throw new Error("quota");
      stored.set(key, value);
    },
  };
});

/** A client, with the daemon's end of its link in the test's hands. */
function page() {
  let events;
  const sent = [];
  const client = new Client((given) => {
    events = given;
    return { send: (line) => sent.push(JSON.parse(line)) > 0 };
  });
  const say = (message) => {
    events.onLine(JSON.stringify(message));
    return settle();
  };
  return {
    client,
    sent,
    say,
    sayPiece(piece, text) {
      events.onLine(JSON.stringify({ type: "piece", piece }));
      events.onLine(text);
    },
    connect(hello = {}) {
      events.onState({ kind: "live" });
      return say({ type: "hello", hello: { protocol: 1, epoch: "e1", seq: 7, capabilities: [], ...hello } });
    },
    drop() {
      events.onState({ kind: "relay-unreachable" });
      return settle();
    },
    answer: (receipt) => say({ type: "receipt", receipt: { id: sent.at(-1).id, seq: 0, result: {}, ...receipt } }),
  };
}

const prompt = (text) => ({ op: "session.send", args: { session: "s", text } });
const outboxOf = ({ client }, key = "first key") => new Outbox(client, "m/outbox", key, () => {});
const states = (outbox) => outbox.entries.value.map(({ state }) => state);

test("a call is repeated unchanged after a short drop, and given up after a long one", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const tab = page();
  await tab.connect();
  const outcome = assert.rejects(tab.client.call("session.stop", { session: "s" }), /result is unknown/);
  await tab.drop();
  await tab.connect({ seq: 99 });
  assert.deepEqual(tab.sent, [tab.sent[0], tab.sent[0]]);
  await tab.drop();
  t.mock.timers.tick(20_000);
  await outcome;
  await tab.connect();
  assert.equal(tab.sent.length, 2);
});

test("no command follows the hello of a daemon of another protocol version", async () => {
  const tab = page();
  outboxOf(tab).add(prompt("one"));
  await tab.connect({ protocol: 2 });
  assert.deepEqual(tab.sent, []);
});

test("after a reload an unanswered prompt goes again with its first id and stamp", async () => {
  const before = page();
  await before.connect();
  outboxOf(before).add(prompt("one"));
  const after = page();
  const outbox = outboxOf(after);
  await after.connect({ epoch: "e2", seq: 500 });
  assert.deepEqual(after.sent, before.sent);
  await after.answer();
  assert.deepEqual(states(outbox), ["delivered"]);
  assert.equal(stored.size, 0);
});

test("a session's prompts go in order, and a verdict does not wait for them", async () => {
  const tab = page();
  const outbox = outboxOf(tab);
  outbox.add(prompt("one"));
  outbox.add(prompt("two"));
  outbox.add({ op: "approval.decide", args: { approval: "a", verdict: "deny" }, session: "s", summary: "" });
  await tab.connect();
  const texts = () => tab.sent.map(({ args }) => args.text ?? args.verdict);
  assert.deepEqual(texts(), ["one", "deny"]);
  await tab.answer({ id: tab.sent[0].id });
  assert.deepEqual(texts(), ["one", "deny", "two"]);
});

test("a refused entry is kept and never sent again; one in flight cannot be discarded", async () => {
  const tab = page();
  const outbox = outboxOf(tab);
  await tab.connect();
  const id = outbox.add(prompt("one"));
  assert.equal(outbox.discard(id), false);
  await tab.answer({ error: { code: "limit", message: "the queue is full" } });
  await tab.drop();
  await tab.connect();
  assert.equal(tab.sent.length, 1);
  assert.equal(outboxOf(page()).entries.value[0].trouble.message, "the queue is full");
  assert.equal(outbox.discard(id), true);
});

test("a tab does not send what another has delivered", async () => {
  const [one, two] = [page(), page()];
  outboxOf(one).add(prompt("one"));
  outboxOf(two);
  await one.connect();
  await one.answer();
  await two.connect();
  assert.deepEqual(two.sent, []);
});

test("what one key wrote is never sent under the next, and keeps its text", async () => {
  outboxOf(page()).add(prompt("one"));
  const tab = page();
  const outbox = outboxOf(tab, "second key");
  await tab.connect();
  const [entry] = outbox.entries.value;
  outbox.confirm(entry.id);
  assert.deepEqual(tab.sent, []);
  assert.deepEqual([entry.state, entry.args.text], ["refused", "one"]);
  assert.equal(outbox.discard(entry.id), true);
});

test("an entry older than an hour asks first, and so does what was meant to follow it", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: 1e12 });
  const tab = page();
  const texts = () => tab.sent.map(({ args }) => args.text);
  const outbox = outboxOf(tab);
  const first = outbox.add(prompt("one"));
  t.mock.timers.tick(30 * 60_000);
  outbox.add(prompt("two"));
  t.mock.timers.tick(31 * 60_000);
  await tab.connect();
  assert.deepEqual(texts(), []);
  outbox.add(prompt("written with those in view"));
  await tab.answer();
  outbox.confirm(first);
  await tab.answer();
  assert.deepEqual(texts(), ["written with those in view", "one", "two"]);
});

test("an entry that the first release stored asks first, and then goes with its id and stamp", async () => {
  const released = { ...prompt("one"), id: "a1", order: 1, state: "sending", stamp: { epoch: "e0", seq: 3 } };
  stored.set("rcd.app.v1/m/outbox/a1", JSON.stringify(released));
  const tab = page();
  const outbox = outboxOf(tab);
  await tab.connect();
  assert.deepEqual(tab.sent, []);
  outbox.confirm("a1");
  assert.deepEqual(tab.sent, [{ ...prompt("one"), id: "a1", epoch: "e0", seq: 3 }]);
});

test("what cannot be kept is refused at once", () => {
  const outbox = outboxOf(page());
  assert.throws(() => outbox.add(prompt("é".repeat(600_000))), /1 MiB/);
  quota = 10;
  assert.throws(() => outbox.add(prompt("one")), /would not store/);
  quota = 1000;
  for (let i = 0; i < 50; i++) outbox.add(prompt("one"));
  assert.throws(() => outbox.add(prompt("one")), /already unsent/);
});

const item = (pos, seq = pos) => ({ id: `i${pos}`, session: "s", pos, seq, text: `${pos}@${seq}` });
const shown = (transcript) => transcript.items.value.map(({ text }) => text);

async function following(firstPage) {
  const tab = page();
  const transcript = new Transcript(tab.client, "s");
  transcript.follow();
  await tab.connect();
  await tab.answer({ result: firstPage });
  return { ...tab, transcript, push: (next) => tab.say({ type: "item", item: next }) };
}

test("a transcript resumes from its last item, and starts again in a new epoch", async () => {
  const tab = await following({ items: [item(1)], more: false, seq: 3 });
  assert.deepEqual(tab.sent.at(-1).args, { session: "s", after: 3 });
  await tab.push(item(4));
  await tab.push(item(1, 5));
  await tab.drop();
  await tab.connect({ seq: 50 });
  assert.deepEqual(tab.sent.at(-1).args, { session: "s", after: 5 });
  assert.deepEqual(shown(tab.transcript), ["1@5", "4@4"]);

  await tab.drop();
  await tab.connect({ epoch: "e2" });
  await tab.answer({ result: { items: [item(2)], more: false, seq: 2 } });
  assert.deepEqual(shown(tab.transcript), ["2@2"]);
  assert.deepEqual([tab.sent.at(-1).epoch, tab.sent.at(-1).args.after], ["e2", 2]);
});

test("a change to an unloaded item leaves no gap, and beats the older page that was in flight", async () => {
  const tab = await following({ items: [item(9)], more: true, seq: 9 });
  const loading = tab.transcript.loadOlder();
  await tab.push(item(2, 10));
  assert.deepEqual(shown(tab.transcript), ["9@9"]);
  await tab.answer({ result: { items: [item(2), item(5)], more: false, seq: 9 } });
  await loading;
  assert.deepEqual(shown(tab.transcript), ["2@10", "5@5", "9@9"]);
  assert.equal(tab.transcript.hasOlder.value, false);
});

test("a transcript that opens at an item leaves no gap, and misses nothing on its way to the end", async () => {
  const tab = page();
  const transcript = new Transcript(tab.client, "s", 2);
  const push = (item) => tab.say({ type: "item", item });
  await tab.connect();
  transcript.follow();
  assert.equal(tab.sent.at(-1).args.before, 3);
  await tab.answer({ result: { items: [item(1), item(2)], more: false, seq: 5 } });
  await tab.answer({ result: { items: [item(3)], more: true, seq: 5 } });
  await push(item(6));
  assert.deepEqual(shown(transcript), ["1@1", "2@2", "3@3"]);

  const loading = transcript.loadNewer();
  assert.equal(tab.sent.at(-1).args.after, 3);
  await push(item(7));
  await tab.answer({ result: { items: [item(5), item(6)], more: false, seq: 6 } });
  await loading;
  await push(item(8));
  assert.deepEqual(shown(transcript), ["1@1", "2@2", "3@3", "5@5", "6@6", "7@7", "8@8"]);
});

test("a page that begins inside a message is extended to its start, and no further", async () => {
  const part = (pos, first) => ({ ...item(pos), group: item(first).id });
  const tab = await following({ items: [part(8, 5), item(9)], more: true, seq: 9 });
  assert.equal(tab.transcript.loaded.value, false);
  assert.equal(tab.sent.at(-1).args.before, 8);
  await tab.answer({ result: { items: [part(3, 1), part(5, 5), part(6, 5)], more: true, seq: 20 } });
  assert.deepEqual(shown(tab.transcript), ["5@5", "6@6", "8@8", "9@9"]);
  assert.deepEqual(tab.sent.at(-1).args, { session: "s", after: 9 });

  const loading = tab.transcript.loadOlder();
  await tab.answer({ result: { items: [part(3, 1)], more: true, seq: 20 } });
  await tab.answer({ result: { items: [part(1, 1)], more: false, seq: 20 } });
  await loading;
  assert.deepEqual(shown(tab.transcript).slice(0, 3), ["1@1", "3@3", "5@5"]);
  assert.equal(tab.transcript.hasOlder.value, false);
});

test("a long run keeps only the newest items, and pages from the oldest of them", async () => {
  const tab = await following({ items: [], more: false, seq: 0 });
  for (let pos = 1; pos <= 3 * liveWindow; pos++) await tab.push(item(pos));
  const kept = tab.transcript.items.value;
  assert.ok(kept.length <= liveWindow);
  assert.equal(kept[0].pos + kept.length - 1, 3 * liveWindow);
  tab.transcript.loadOlder();
  assert.equal(tab.sent.at(-1).args.before, kept[0].pos);
});

test("pieces are asked for only where they are offered, and other messages pass between them", async () => {
  const { client, sent, sayPiece, connect, answer } = page();
  await connect();
  void client.once("ping", {});
  assert.equal("pieces" in sent.at(-1), false);
  await answer();

  await connect({ pieces: true });
  const large = client.once("review.read", { session: "s", path: "p" });
  assert.equal(sent.at(-1).pieces, true);
  const line = JSON.stringify({ type: "receipt", receipt: { id: sent.at(-1).id, seq: 0, result: { text: "é\n" } } });
  sayPiece({ id: 1 }, line.slice(0, 20));
  const small = client.once("ping", {});
  await answer();
  await small;
  sayPiece({ id: 1, last: true }, line.slice(20));
  assert.deepEqual(await large, { text: "é\n" });
});

test("unfinished pieces are bounded, and end with their connection", async () => {
  const { sayPiece, connect } = page();
  await connect();
  sayPiece({ id: 1 }, "x".repeat(16 << 20));
  assert.throws(() => sayPiece({ id: 2 }, "x"), /too many/);
  await connect();
  for (let id = 1; id <= 32; id++) sayPiece({ id }, "x");
  assert.throws(() => sayPiece({ id: 33 }, "x"), /too many/);
});
