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
  const send = (event: unknown) => socket.writable && socket.write(`${JSON.stringify(event)}\n`);
  const ignore = () => {};
  socket.on("error", ignore).unref();

  let last: string | undefined;
  const look = () => {
    const sessionID = shown(api) ?? last;
    if (sessionID !== last) send({ type: "rcd.shown", properties: { sessionID } });
    last = sessionID;
  };
  const timer = setInterval(look, lookEveryMs).unref();
  for (const type of followed) api.event.on(type, send);

  const answer = async (line: string) => {
    const { id, ...call }: Call = JSON.parse(line);
    const headers = { "Content-Type": "application/json" };
    const { data, error, response } = await api.client.client.request({ ...call, headers }).catch((thrown) => ({
      data: undefined,
      error: String(thrown),
      response: undefined,
    }));
    send({ type: "rcd.reply", properties: { id, failed: !response?.ok, result: data ?? error } });
  };
  createInterface({ input: socket }).on("line", answer).on("error", ignore);
  api.lifecycle.onDispose(() => {
    clearInterval(timer);
    socket.end();
  });
}

export default { id: "rcd", tui };
