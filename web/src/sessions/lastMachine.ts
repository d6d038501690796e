import type { Daemon } from "../client/daemon";
import { load } from "../storage";

/** The machine on which the last session was started. */
export function lastMachine(among: readonly Daemon[]): Daemon | undefined {
  const id = load<string>("machine");
  return among.find(({ paired }) => paired.id === id) ?? among[0];
}
