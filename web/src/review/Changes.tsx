import { useDaemon } from "../app/daemons";
import type { Review } from "../protocol.gen";
import { type Query, useQuery, useStored } from "../ui/hooks";
import { revision } from "./change";
import type { Comment } from "./comments";
import { FileListScreen } from "./FileListScreen";
import { FileScreen } from "./FileScreen";

/** What the file list and each file's screen share. */
export interface Reviewing {
  readonly session: string;
  /** Zero for everything since the base. */
  readonly checkpoint: number;
  readonly review: Query<Review>;
  readonly comments: readonly Comment[];
  setComments(comments: readonly Comment[]): void;
}

export function Changes({ session, checkpoint, path }: { session: string; checkpoint: number; path?: string }) {
  const { client, sessions } = useDaemon();
  const state = sessions.value.get(session)?.state;
  const review = useQuery(() => client.call("review.files", { session, checkpoint }), [state, revision.value]);
  const [comments, setComments] = useStored<readonly Comment[]>(`comments/${session}`, []);
  const reviewing = { session, checkpoint, review, comments, setComments };
  return path ? <FileScreen {...reviewing} path={path} key={path} /> : <FileListScreen {...reviewing} />;
}
