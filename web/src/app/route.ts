// Routes live in the fragment, so that any static host can serve the app and none learns what is open.
import { signal } from "@preact/signals";
import type { Daemon } from "../client/daemon";

export const homePath = "#/";
export const machinesPath = "#/machines";

/** Empty for the inbox. Otherwise "machines", or a machine's id, then the screen and its arguments. */
export const route = signal<readonly string[]>([]);

let present: string | null = null;

export function readRoute(): void {
  // Each entry of the history remembers the one before it, for goUp.
  if (history.state === null) history.replaceState({ previous: present }, "");
  present = location.hash || homePath;
  try {
    route.value = present.startsWith("#/") ? present.slice(2).split("/").filter(Boolean).map(decodeURIComponent) : [];
  } catch {
    route.value = []; // a mistyped escape
  }
}

export function pathTo(daemon: Daemon, ...parts: string[]): string {
  return `#/${[daemon.paired.id, ...parts].map(encodeURIComponent).join("/")}`;
}

/** Goes to a path in place of the present one, which the back gesture then skips. */
export function replaceRoute(path: string): void {
  history.replaceState(history.state, "", path);
  readRoute();
}

/** Goes to a screen above this one, such that the back gesture does not lead down again. */
export function goUp(path: string): void {
  if (history.state?.previous === path) history.back();
  else replaceRoute(path);
}

/** The click handler of a link that leaves the present screen for good. */
export function instead(go: (path: string) => void) {
  return (event: Event & { currentTarget: HTMLAnchorElement }) => {
    event.preventDefault();
    go(event.currentTarget.hash);
  };
}
