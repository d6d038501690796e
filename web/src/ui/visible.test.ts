import assert from "node:assert/strict";
import { test } from "node:test";
import { exactPieces, readable } from "./visible";

test("prose keeps emoji and line ends, and spells out escapes and overrides", () => {
  assert.equal(readable("👩‍💻\r\n\t\x1b[2J\u202e"), "👩‍💻\n\t\\x1b[2J\\u202e");
});

test("a command hides nothing", () => {
  for (const [character, spelling] of [
    ["\r", "\\r"],
    ["\u00a0", "\\xa0"],
    ["\u200b", "\\u200b"],
    ["\u200f", "\\u200f"],
    ["\u3164", "\\u3164"],
    ["\u{e0041}", "\\u{e0041}"],
  ]) {
    assert.deepEqual(exactPieces(`a b${character}\n日本`), ["a b", spelling, "\n日本"]);
  }
});
