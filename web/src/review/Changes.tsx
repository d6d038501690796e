import { useDaemon } from "../app/daemons";
import type { Review } from "../protocol.gen";
import { type Query, useMark, useQuery, useStored } from "../ui/hooks";
import { revision } from "./change";
import type { Comment } from "./comments";
import { FileListScreen } from "./FileListScreen";
import { FileScreen } from "./FileScreen";
import { type Problems, useProblems } from "./Problems";

/** What the file list and each file's screen share. */
export interface Reviewing {
  readonly session: string;
  /** Zero for everything since the base. */
  readonly checkpoint: number;
  readonly review: Query<Review>;
  readonly problems: Problems;
  readonly comments: readonly Comment[];
  setComments(comments: readonly Comment[]): void;
}

export function Changes({ session, checkpoint, path }: { session: string; checkpoint: number; path?: string }) {
  const daemon = useDaemon();
  const { client, sessions, handled } = daemon;
  useMark(handled, checkpoint ? undefined : sessions.value.get(session));
  const state = sessions.value.get(session)?.state;
  const review = useQuery(() => client.call("review.files", { session, checkpoint }), [state, revision.value]);
  const [comments, setComments] = useStored<readonly Comment[]>(daemon.key(`comments/${session}`), []);
  const problems = useProblems(session, checkpoint);
  const reviewing = { session, checkpoint, review, problems, comments, setComments };
  return path ? <FileScreen {...reviewing} path={path} key={path} /> : <FileListScreen {...reviewing} />;
}
