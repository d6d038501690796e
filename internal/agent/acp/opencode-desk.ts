// Joins opencode's terminal program to rcd, through a socket beside this file. So opencode opens no port, and no
// secret is in the environment of its commands.
//
// Each line to rcd is an event of opencode's, or one whose type begins with "rcd.". Each line from rcd is a call.

import { connect } from "node:net";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

interface Call {
  id: string;
  method: string;
  url: string;
  body?: unknown;
}

interface Api {
  event: { on(type: string, handle: (event: unknown) => void): void };
  route: { current: { name: string; params?: { sessionID?: string } } };
  state: { ready: boolean; session: { get(id: string): { id: string; parentID?: string } | undefined } };
  client: { client: { request(call: object): Promise<{ data?: unknown; error?: unknown; response?: Response }> } };
  lifecycle: { onDispose(run: () => void): void };
}

const followed = [
  "session.created",
  "session.status",
  "session.error",
  "message.updated",
  "message.part.updated",
  "message.part.delta",
  "permission.asked",
  "permission.replied",
  "question.asked",
  "question.replied",
  "question.rejected",
  "todo.updated",
];

const lookEveryMs = 200;
const maxLine = 16 << 20;

/** Leaves out what rcd does not read, and what can be large: pictures, and whole files before and after an edit. */
function slim(key: string, value: unknown): unknown {
  const isPicture = key === "url" && typeof value === "string" && value.startsWith("data:");
  return isPicture || key === "filediff" || key === "diffs" ? undefined : value;
}

/** An event's line, or that of its stand-in if rcd would hang up on it. */
function lineOf(event: unknown, standIn: unknown = { type: "rcd.skipped", properties: {} }): string {
  const line = JSON.stringify(event, slim);
  return `${Buffer.byteLength(line) < maxLine ? line : JSON.stringify(standIn)}\n`;
}

/** The conversation on the screen: empty on the first page, and undefined while that is not known. */
function shown(api: Api): string | undefined {
  const { name, params } = api.route.current;
  if (name === "home") return api.state.ready ? "" : undefined;
  let session = api.state.session.get(params?.sessionID ?? "");
  while (session?.parentID) session = api.state.session.get(session.parentID);
  return session?.id;
}

async function tui(api: Api): Promise<void> {
  const socket = connect(fileURLToPath(new URL("opencode", import.meta.url)));
  const send = (event: unknown, standIn?: unknown) => socket.writable && socket.write(lineOf(event, standIn));
  const ignore = () => {};
  socket.on("error", ignore).unref();

  let last: string | undefined;
  const look = () => {
    const sessionID = shown(api) ?? last;
    if (sessionID !== last) send({ type: "rcd.shown", properties: { sessionID } });
    last = sessionID;
  };
  const timer = setInterval(look, lookEveryMs).unref();
  // The first page must be told ahead of a conversation that is begun on it, or rcd would leave that for the page.
  const pass = (event: unknown) => {
    look();
    send(event);
  };
  for (const type of followed) api.event.on(type, pass);

  const answer = async (line: string) => {
    const { id, ...call }: Call = JSON.parse(line);
    const headers = { "Content-Type": "application/json" };
    const { data, error, response } = await api.client.client.request({ ...call, headers }).catch((thrown) => ({
      data: undefined,
      error: String(thrown),
      response: undefined,
    }));
    const reply = (failed: boolean, result?: unknown) => ({ type: "rcd.reply", properties: { id, failed, result } });
    send(reply(!response?.ok, data ?? error), reply(true));
  };
  createInterface({ input: socket }).on("line", answer).on("error", ignore);
  api.lifecycle.onDispose(() => {
    clearInterval(timer);
    socket.end();
  });
}

export default { id: "rcd", tui };
