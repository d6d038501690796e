// Keeps a prompt from opencode's model until rcd has a checkpoint of the files. rcd ends the connection when it has,
// or when that takes too long. What it sends before that is a note for the model.

import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

interface News {
  type: string;
  properties: { sessionID?: string; status?: { type: string }; info?: { id: string; parentID?: string } };
}

/** The conversations in which a prompt begins no turn of the person's: those at work, and those of sub-agents. */
const engaged = new Set<string | undefined>();

async function follow({ event }: { event: News }): Promise<void> {
  const { sessionID, status, info } = event.properties;
  if (event.type === "session.created" && info?.parentID) engaged.add(info.id);
  if (event.type === "session.status" && status?.type === "idle") engaged.delete(sessionID);
  else if (event.type === "session.status") engaged.add(sessionID);
}

/** How much of a prompt rcd needs to name its checkpoint. */
const labelled = 4096;

interface Part {
  id: string;
  sessionID: string;
  messageID: string;
  type: string;
  text?: string;
  synthetic?: boolean;
}

async function hold({ sessionID }: { sessionID: string }, { parts }: { parts: Part[] }): Promise<void> {
  if (engaged.has(sessionID)) return;
  const prompt = parts.find((part) => part.text && !part.synthetic)?.text ?? "";
  const note = await askRcd(prompt.slice(0, labelled)).catch(() => undefined);
  const last = parts.at(-1);
  if (!note || !last) return;
  const id = `${last.id}rcd`; // parts are kept in the order of their ids
  parts.push({ id, sessionID, messageID: last.messageID, type: "text", text: note, synthetic: true });
}

async function askRcd(prompt: string): Promise<string | undefined> {
  const socket = connect(fileURLToPath(new URL("rcd-prompts", import.meta.url)));
  socket.write(JSON.stringify({ prompt }));
  const reply = await text(socket);
  return reply ? JSON.parse(reply).hookSpecificOutput.additionalContext : undefined;
}

export const HoldPrompts = async () => ({ event: follow, "chat.message": hold });
