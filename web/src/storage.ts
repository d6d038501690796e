// What the app remembers between loads. The link keeps its keys apart from this.

/** A change of any stored shape takes a new prefix, so that no version misreads another's. */
const prefix = "rcd.app.v1/";

/** The stored value, or undefined if there is none that can be read. */
export function load<T>(key: string): T | undefined {
  try {
    return JSON.parse(localStorage.getItem(prefix + key) ?? "") as T;
  } catch {
    return undefined;
  }
}

/** Reports whether the browser kept the value. */
export function save(key: string, value: unknown): boolean {
  try {
    localStorage.setItem(prefix + key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

export function remove(key: string): void {
  localStorage.removeItem(prefix + key);
}

export function keysUnder(folder: string): string[] {
  const keys = Array.from({ length: localStorage.length }, (_, i) => localStorage.key(i) ?? "");
  return keys.filter((key) => key.startsWith(`${prefix}${folder}/`)).map((key) => key.slice(prefix.length));
}

export function removeUnder(folder: string): void {
  for (const key of keysUnder(folder)) remove(key);
}
