import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import type { ByteLinkEvents } from "../link/types";
import { Attachment } from "./attachment";
import { decodeSize, encodeFrame, encodeSize, FrameReader, frameType, maxPayload } from "./frames";

const bytes = (text: string) => new TextEncoder().encode(text);
const joined = (...parts: Uint8Array[]) => Uint8Array.from(parts.flatMap((part) => [...part]));
const hello = bytes('{"type":"hello","hello":{"name":"désk"}}\n');
const accepted = bytes('{"type":"receipt","receipt":{"result":{}}}\n');
const refused = (code: string) => bytes(`{"receipt":{"error":{"code":"${code}","message":"no"}}}\n`);
const screen = (cols: number, rows: number) => encodeFrame(frameType.screen, encodeSize({ cols, rows }));
const output = (text: string) => encodeFrame(frameType.stdout, bytes(text));

/** An attachment between a scripted machine and a drawer that finishes only when it is told to. */
function attachment(t: TestContext) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  let events: ByteLinkEvents;
  const seen = { written: [] as Uint8Array[], drawn: "", credited: 0, probes: 0, closed: false };
  const undrawn: (() => void)[] = [];
  const subject = new Attachment(
    (given) => {
      events = given;
      return {
        write: (data) => seen.written.push(data) > 0,
        retry: () => seen.probes++,
        close: () => Object.assign(seen, { closed: true }),
      };
    },
    { session: "s", shell: "t" },
    {
      reset: ({ cols, rows }) => Object.assign(seen, { drawn: `${cols}x${rows}:` }),
      write: (data) => Object.assign(seen, { drawn: seen.drawn + new TextDecoder().decode(data) }),
      whenDrawn: (done) => undrawn.push(done),
    },
    { cols: 50, rows: 30 },
  );
  const receive = (chunk: Uint8Array) =>
    events.onData(chunk, () => {
      seen.credited += chunk.length;
    });
  const connect = () => {
    seen.written = [events.firstBytes()];
    events.onState({ kind: "live", transport: "ws" });
  };
  const sent = (type: number) =>
    new FrameReader()
      .read(joined(...seen.written.slice(1)))
      .filter((frame) => frame.type === type)
      .map(({ payload }) => payload);
  return {
    subject,
    seen,
    receive,
    connect,
    sent,
    attach() {
      connect();
      receive(joined(hello, accepted, screen(50, 30)));
    },
    cut: () => events.onState({ kind: "connecting" }),
    draw: () => undrawn.splice(0).map((done) => done()),
    typed: () => new TextDecoder().decode(joined(...sent(frameType.stdin))),
    command: () => JSON.parse(new TextDecoder().decode(seen.written[0])),
    status: () => subject.status.value.kind,
  };
}

test("a stream is read alike however it is cut, and all of it is credited", (t) => {
  const a = attachment(t);
  const unknown = encodeFrame(200, bytes("\n{"));
  const stream = joined(hello, accepted, screen(300, 2), output("one\n"), unknown, output(""), output("twö"));
  let seed = 7;
  for (let round = 0; round < 200; round++) {
    a.connect();
    Object.assign(a.seen, { credited: 0, drawn: "" });
    for (let at = 0; at < stream.length; ) {
      seed = (seed * 48271) % 0x7fffffff;
      const length = 1 + (seed % (1 + round));
      a.receive(stream.subarray(at, at + length));
      at += length;
    }
    a.draw();
    assert.deepEqual([a.seen.drawn, a.seen.credited], ["300x2:one\ntwö", stream.length]);
    assert.deepEqual(a.command().args, { session: "s", shell: "t", cols: 50, rows: 30 });
  }
});

test("output earns credit only once it is drawn", (t) => {
  const a = attachment(t);
  a.attach();
  a.draw();
  a.seen.credited = 0;
  a.receive(output("y\n"));
  assert.equal(a.seen.credited, 0);
  a.draw();
  assert.equal(a.seen.credited, output("y\n").length);
});

test("keys typed before the screen is back are counted and never sent", (t) => {
  const a = attachment(t);
  a.attach();
  a.receive(output("half").subarray(0, 7));
  a.cut();
  assert.equal(a.status(), "lost");
  a.subject.type(bytes("a"));
  a.connect();
  a.receive(joined(hello, accepted));
  a.subject.type(bytes("b"));
  a.receive(joined(screen(50, 30), output("whole")));
  a.subject.type(bytes("c"));
  assert.deepEqual([a.typed(), a.subject.dropped.value, a.seen.drawn], ["c", 2, "50x30:whole"]);
  a.subject.type(bytes("\r"));
  assert.equal(a.subject.dropped.value, 0);
});

test("keys that get no answer stop further ones, until the machine is heard", (t) => {
  const a = attachment(t);
  a.attach();
  a.subject.type(bytes("a"));
  a.receive(encodeFrame(frameType.ping, new Uint8Array(0)));
  t.mock.timers.tick(60_000);
  a.subject.type(bytes("b"));
  t.mock.timers.tick(3000);
  a.subject.type(bytes("c"));
  assert.deepEqual([a.status(), a.seen.probes, a.sent(frameType.ping).length], ["silent", 1, 2]);
  a.receive(output("late"));
  a.subject.type(bytes("d"));
  assert.deepEqual([a.status(), a.typed()], ["attached", "abd"]);
});

test("a long paste goes whole, in frames within the limit", (t) => {
  const a = attachment(t);
  a.attach();
  const text = "é".repeat(maxPayload + 1);
  a.subject.type(bytes(text));
  assert.equal(a.typed(), text);
  a.subject.type(new Uint8Array(2 ** 20 + 1));
  assert.deepEqual([a.subject.tooLong.value, a.typed() === text], [true, true]);
});

test("a daemon that is stopping is tried again", (t) => {
  const a = attachment(t);
  a.connect();
  assert.throws(() => a.receive(joined(hello, refused("unavailable"))));
  a.attach();
  assert.deepEqual([a.status(), a.seen.closed], ["attached", false]);
});

test("each new size is told once, also one that came while attaching", (t) => {
  const a = attachment(t);
  a.connect();
  a.receive(hello);
  a.subject.want({ cols: 50, rows: 12 });
  a.receive(joined(accepted, screen(50, 30), screen(120, 40)));
  a.subject.want({ cols: 50, rows: 12 });
  assert.deepEqual(a.sent(frameType.resize).map(decodeSize), [{ cols: 50, rows: 12 }]);
});

for (const [name, last, status] of [
  ["an exit", joined(accepted, encodeFrame(frameType.exit, bytes('{"code":3}'))), { kind: "ended", exit: { code: 3 } }],
  ["an end in the gap", refused("not_found"), { kind: "ended" }],
  ["a refusal", refused("forbidden"), { kind: "refused", trouble: { code: "forbidden", message: "no" } }],
] as const) {
  test(`${name} closes the link and stays on the screen`, (t) => {
    const a = attachment(t);
    a.connect();
    a.receive(joined(hello, last));
    assert.deepEqual([a.subject.status.value, a.seen.closed], [status, true]);
  });
}

test("a frame past the limit is refused before it is buffered", () => {
  assert.throws(() => new FrameReader().read(Uint8Array.of(frameType.stdout, 0, 0, 0x80, 1)), /too long/);
});
