import { useDaemon } from "../base/daemons";
import type { Daemon } from "../client/daemon";
import { draftOf } from "../client/drafts";
import type { Attachment, NewSessionArgs } from "../protocol.gen";
import { load, save } from "../storage";
import { changeTyped, useTyped } from "../ui/useTyped";
import { withTakenBack } from "./bang";

/** A prompt that is being written. */
export interface Draft {
  readonly text: string;
  /** The attached files, which have been uploaded to the machine. */
  readonly files: readonly Attachment[];
  setText(text: string): void;
  setFiles(change: (files: readonly Attachment[]) => readonly Attachment[]): void;
  /** Puts an unsent prompt back into the draft, and keeps what the draft already has. */
  takeBack(text: string, files?: readonly Attachment[]): void;
  clear(): void;
}

/** With no session, these are of New session, whose text goes along to whichever machine is chosen. */
export function draftKeys(daemon: Daemon, session?: string) {
  if (!session) return { text: "draft", files: daemon.key("files") };
  return { text: daemon.key(draftOf(session, "draft")), files: daemon.key(draftOf(session, "files")) };
}

export function useDraft(session?: string): Draft {
  const daemon = useDaemon();
  const keys = draftKeys(daemon, session);
  const [text, setText] = useTyped(keys.text, "");
  const [files, setFiles] = useTyped<readonly Attachment[]>(keys.files, []);
  return {
    text,
    files,
    setText,
    setFiles,
    takeBack: (more, moreFiles) => addToDraft(daemon, session, more, moreFiles),
    clear() {
      setText("");
      setFiles([]);
    },
  };
}

export function addToDraft(
  daemon: Daemon,
  session: string | undefined,
  text: string,
  files: readonly Attachment[] = [],
  isCommand = false,
): void {
  const keys = draftKeys(daemon, session);
  // New session runs no commands, so its text needs no mark.
  const add = (now: string) =>
    session ? withTakenBack(now, text, isCommand) : [now, text].filter(Boolean).join("\n\n");
  changeTyped(daemon, keys.text, "", add);
  changeTyped<readonly Attachment[]>(daemon, keys.files, [], (now) => [
    ...now,
    ...files.filter(({ id }) => !now.some((file) => file.id === id)),
  ]);
}

/** The fields of New session that mean something only on one machine. */
interface Start {
  readonly base: string;
  readonly takeOver: boolean;
  /** Unset until it is typed, while the last one that worked is offered. */
  readonly model?: string;
  /** The other agents that get the task too. */
  readonly rivals?: readonly string[];
  readonly openPR?: boolean;
}

const titleKey = "title";
const blankStart: Start = { base: "", takeOver: false };

/** What is typed in New session besides its prompt. */
export function useNewSessionFields() {
  const [title, setTitle] = useTyped(titleKey, "");
  const [start, setStart] = useTyped(useDaemon().key("start"), blankStart);
  return {
    title,
    setTitle,
    ...start,
    set: (change: Partial<Start>) => setStart((now) => ({ ...now, ...change })),
    clear() {
      setTitle("");
      setStart(blankStart);
    },
  };
}

/** Puts a session that did not start back into New session. */
export function refillNewSession(daemon: Daemon, args: NewSessionArgs, files?: readonly Attachment[]): void {
  addToDraft(daemon, undefined, args.prompt ?? "", files);
  changeTyped(daemon, titleKey, "", (now) => [...new Set([now, args.title])].filter(Boolean).join(" / "));
  // Another session may have been begun since, in another workspace or with another agent.
  const choice = daemon.key("choice");
  save(choice, { model: "", ...load<object>(choice), dir: args.dir, agent: args.agent });
  const start = {
    base: args.branch || args.base || "",
    takeOver: !!args.branch,
    model: args.model,
    rivals: args.rivals,
    openPR: args.open_pr,
  };
  changeTyped<Start>(daemon, daemon.key("start"), blankStart, start);
}
