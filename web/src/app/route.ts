// Routes live in the fragment, so that any static host can serve the app and none learns what is open.
import { signal } from "@preact/signals";
import type { Daemon } from "../client/daemon";

/** The machine's id, then the screen and its arguments. */
export const route = signal<readonly string[]>([]);

export function readRoute(): void {
  try {
    route.value = location.hash.startsWith("#/") ? location.hash.slice(2).split("/").map(decodeURIComponent) : [];
  } catch {
    route.value = []; // a mistyped escape
  }
}

export function pathTo(daemon: Daemon, ...parts: string[]): string {
  return `#/${[daemon.paired.id, ...parts].map(encodeURIComponent).join("/")}`;
}

/** Goes to a path in place of the present one, which the back gesture then skips. */
export function replaceRoute(path: string): void {
  history.replaceState(null, "", path);
  readRoute();
}
