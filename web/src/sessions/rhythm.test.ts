import assert from "node:assert/strict";
import { test } from "node:test";
import { clockAt, describe, machineMoment, type Picked, timing } from "./rhythm";

const picked: Picked = { repeat: "once", date: "2030-01-31", time: "07:05", days: [5, 0], dayOfMonth: 3 };

test("whatever can be picked comes back in words", () => {
  const repeats = ["hourly", "daily", "weekdays", "weekly", "monthly"] as const;
  assert.deepEqual(
    repeats.map((repeat) => describe(timing({ ...picked, repeat })?.cron ?? "")),
    [
      "Every hour",
      "Every day at 07:05",
      "Weekdays at 07:05",
      "Every Sunday, Friday at 07:05",
      "Day 3 of every month at 07:05",
    ],
  );
  assert.deepEqual(timing(picked), { at: "2030-01-31 07:05" });
});

test("half a choice is none", () => {
  for (const missing of [{ date: "" }, { time: "" }, { repeat: "weekly", days: [] }] as const) {
    assert.equal(timing({ ...picked, ...missing }), undefined);
  }
});

test("an expression that the words would get wrong is shown as it is", () => {
  for (const cron of ["*/5 * * * *", "0 * * * 1", "0 7 1 * 1", "0 7 * 6 *", "0 7,19 * * *", "0 7 * * 2-4"]) {
    assert.equal(describe(cron), cron);
  }
  assert.equal(describe("@weekly"), "Every Sunday at 00:00");
});

test("times are on the machine's clock, wherever the phone is", () => {
  assert.deepEqual(clockAt(Date.parse("2030-01-31T20:00:00Z"), 9 * 3600), { date: "2030-02-01", time: "05:00" });
  assert.match(machineMoment("2030-02-01T05:00:00+09:00"), /\b1\b.*, 05:00$/);
});
