import type { Daemon } from "../client/daemon";
import type { Shell } from "../protocol.gen";
import { agentScreen } from "./agentScreen";
import { pathTo } from "./routes";

/** Roughly, in pixels. The terminal's screen asks for the exact size once it has measured its font. */
const cell = { width: 7.5, height: 18 };

export function offersTerminals({ client, machine }: Daemon): boolean {
  return client.can("shell.open") && !machine.value?.no_terminal;
}

export function pathToShell(daemon: Daemon, session: string, { id, login }: Pick<Shell, "id" | "login">): string {
  return pathTo(daemon, login ? "login" : "terminal", session, id);
}

/**
 * Starts a shell or the agent's login, and goes to it unless the person has left the screen meanwhile. Only a tap calls
 * it: no address starts a program, since an agent or another page could link to one.
 */
export async function openTerminal(
  daemon: Daemon,
  session: string,
  login?: true,
  go = (path: string) => location.assign(path),
): Promise<void> {
  const from = location.hash;
  const size = { cols: Math.floor(innerWidth / cell.width), rows: Math.floor(innerHeight / cell.height) };
  const { id } = await daemon.client.call("shell.open", { session, login, ...size });
  if (location.hash === from) go(pathToShell(daemon, session, { id, login }));
}

/** A session's terminals are numbered in the order of their opening, once it has several. */
export function nameOfShell(shells: readonly Shell[], id: string): string {
  if (id === agentScreen) return "Agent's screen";
  if (shells.find((shell) => shell.id === id)?.login) return "Login";
  const plain = shells.filter(({ login }) => !login);
  const number = plain.findIndex((shell) => shell.id === id) + 1;
  return plain.length > 1 && number > 0 ? `Terminal ${number}` : "Terminal";
}
