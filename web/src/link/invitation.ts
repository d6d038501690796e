// Reads pairing links: PAGE#1<base 32 of the machine's key and the secret>[@RELAY].

import { ed25519 } from "@noble/curves/ed25519.js";
import { LinkError } from "./types";

export interface Invitation {
  relay: string;
  /** Ed25519. */
  machineKey: Uint8Array;
  secret: Uint8Array;
}

const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const keySize = 32;
const secretSize = 16;

/** Whether a URL, opened or pasted, is meant as a pairing link. Clear the fragment once pair settles. */
export function isPairingLink(url: string): boolean {
  return /^[^#]*#[1-9]/.test(url);
}

export function parseInvitation(link: string): Invitation {
  if (/^[^#]*#[2-9]/.test(link)) {
    throw new LinkError(
      "malformed",
      "This pairing link is from a newer rcd.",
      "Reload the page, or update the rcd that serves it.",
    );
  }
  try {
    const [, page, code = "", relay] = /^([^#]*)#1([A-Z2-7]{77})(?:@(.+))?$/i.exec(link.trim()) ?? [];
    const { origin, protocol } = new URL(relay ?? page ?? "");
    if (protocol !== "http:" && protocol !== "https:") throw new Error("not a relay");
    const data = decodeBase32(code.toUpperCase());
    const machineKey = data.subarray(0, keySize);
    ed25519.utils.toMontgomery(machineKey); // throws for a key that is not on the curve
    return { relay: origin, machineKey, secret: data.subarray(keySize, keySize + secretSize) };
  } catch {
    throw new LinkError(
      "malformed",
      "This pairing link is cut short or mistyped.",
      "Scan the code again, or copy the whole link.",
    );
  }
}

function decodeBase32(text: string): Uint8Array {
  const bits = [...text].map((letter) => alphabet.indexOf(letter).toString(2).padStart(5, "0")).join("");
  return Uint8Array.from(bits.match(/.{8}/g) ?? [], (byte) => Number.parseInt(byte, 2));
}
