import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { x25519 } from "@noble/curves/ed25519.js";
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import { Initiator } from "./noise";

// The published vectors of github.com/flynn/noise (Prime Directive, Inc.), read from the pinned module.
const module = JSON.parse(execFileSync("go", ["mod", "download", "-json", "github.com/flynn/noise"]).toString());
const vectors = readFileSync(`${module.Dir}/vectors.txt`, "utf8")
  .split("\n\n")
  .filter((block) => /^handshake=Noise_IK(psk1)?_25519_ChaChaPoly_SHA256\n/.test(block))
  .map((block): Record<string, string> => Object.fromEntries(block.split("\n").map((line) => line.split("="))));

function begin(vector: Record<string, string>) {
  const bytes = (name: string) => hexToBytes(vector[name] ?? "");
  const initiator = new Initiator({
    prologue: bytes("prologue"),
    staticKey: bytes("init_static"),
    ephemeralKey: bytes("gen_init_ephemeral"),
    responderKey: x25519.getPublicKey(bytes("resp_static")),
    presharedKey: vector.preshared_key ? bytes("preshared_key") : undefined,
  });
  return { bytes, initiator, first: initiator.write(bytes("msg_0_payload")) };
}

test("the initiator matches the published IK and IKpsk1 vectors", () => {
  assert.equal(vectors.length, 8);
  for (const vector of vectors) {
    const { bytes, initiator, first } = begin(vector);
    assert.equal(bytesToHex(first), vector.msg_0_ciphertext);
    const { payload, sealer, opener } = initiator.read(bytes("msg_1_ciphertext"));
    assert.equal(bytesToHex(payload), vector.msg_1_payload);
    assert.equal(bytesToHex(sealer.seal(bytes("msg_2_payload"))), vector.msg_2_ciphertext);
    assert.equal(bytesToHex(opener.open(bytes("msg_3_ciphertext"))), vector.msg_3_payload);
    assert.throws(() => opener.open(bytes("msg_3_ciphertext")), "a replayed frame opened");
  }
});

test("any changed byte of the responder's message is refused", () => {
  const vector = vectors[0] ?? {};
  for (let i = 0; i < 48; i++) {
    const { bytes, initiator } = begin(vector);
    const message = bytes("msg_1_ciphertext");
    message[i] ^= 1;
    assert.throws(() => initiator.read(message), `byte ${i}`);
  }
});
