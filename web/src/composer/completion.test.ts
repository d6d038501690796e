import assert from "node:assert/strict";
import { test } from "node:test";
import { complete, stemAt } from "./completion";

/** The bar marks the caret. */
function completed(typed: string, name: string): string | null {
  const text = typed.replace("|", "");
  const stem = stemAt(text, typed.indexOf("|"));
  if (!stem) return null;
  const after = complete(text, stem, name);
  return `${stem.query} → ${after.text.slice(0, after.caret)}|${after.text.slice(after.caret)}`;
}

test("a suggestion replaces the word at the caret and nothing else", () => {
  assert.equal(completed("/co|", "compact"), "co → /compact |");
  assert.equal(completed("see @ma|in and fix it", "src/main.go"), "ma → see @src/main.go |and fix it");
  assert.equal(completed("one\n@|", "src/"), " → one\n@src/|");
  assert.equal(completed("@my|", "my notes/"), 'my → @"my notes/|');
  assert.equal(completed('@"my notes/a|', "my notes/a.md"), 'my notes/a → @"my notes/a.md" |');
});

test("paths, addresses and finished words are left alone", () => {
  for (const typed of ["/usr/bi|", "run /co|", "me@exam|", "@a.go |", '@"a b" |']) {
    assert.equal(completed(typed, "x"), null, typed);
  }
});
