/** A call that no approval could allow. */
export class Refusal extends Error {}

/** A call that waits for a person to allow an origin. */
export class Unapproved extends Error {
  constructor(readonly origin: string) {
    super(`${origin} has not been allowed`);
  }
}

const secretName = /pass|pwd|token|secret|key|auth|session|signature|^code$/i;
const longestAddress = 300;

export function parse(address: string): URL | undefined {
  return URL.canParse(address) ? new URL(address) : undefined;
}

export function isWeb(address: string): boolean {
  return /^https?:$/.test(parse(address)?.protocol ?? "");
}

/** Throws unless the address is a web page on one of the origins. */
export function requireOrigin(address: string, origins: readonly string[]): string {
  const url = parse(address);
  if (!url) throw new Error("that is not a whole URL; write it like http://localhost:3000/");
  if (!isWeb(address)) throw new Refusal(`only http and https pages may be used, not ${url.protocol}`);
  if (!origins.includes(url.origin)) throw new Unapproved(url.origin);
  return url.origin;
}

/** Spells an address without the credentials that a form or a login may have put in it. */
export function shown(address: string): string {
  const url = parse(address);
  if (!url) return "";
  url.username = url.password = "";
  const hide = (pair: string, name: string) => (secretName.test(name) ? `${name}=[hidden]` : pair);
  return short(url.href.replace(/(?<=[?&#])([^?&#=]+)=[^&#]*/g, hide), longestAddress);
}

export function short(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, limit)}… [cut]` : text;
}
