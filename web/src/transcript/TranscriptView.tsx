import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { useDaemon } from "../app/daemons";
import type { Transcript } from "../client/transcript";
import { Callout } from "../ui/Callout";
import { Loading } from "../ui/Empty";
import { useAction } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { ItemRow } from "./ItemRow";
import { type Row, rowsOf } from "./rows";
import { useFollowEnd } from "./useFollowEnd";

interface Props {
  transcript: Transcript;
  /** Returns the view to the end whenever it changes. */
  sent: number;
  /** What comes after the last item. */
  children: ComponentChildren;
}

export function TranscriptView({ transcript, sent, children }: Props) {
  useEffect(() => transcript.follow(), [transcript]);
  const rows = rowsOf(transcript.items.value);
  const { scroller, content, following, toEnd } = useFollowEnd(rows[0]?.first.pos);
  useEffect(toEnd, [sent]);
  const ready = useDaemon().client.ready.value;
  return (
    <main class="transcript">
      <div class="scroll" ref={scroller}>
        <div class="column" ref={content}>
          {transcript.hasOlder.value && <Older transcript={transcript} key={rows[0]?.first.pos} />}
          {ready && !transcript.loaded.value && !transcript.trouble.value && <Loading />}
          <div class="rows" role="log" aria-label="Transcript">
            {rows.map((row) => (
              <StableRow row={row} key={row.key} />
            ))}
          </div>
          <Callout level="error" trouble={transcript.trouble.value} />
          {children}
        </div>
      </div>
      {!following && (
        <button type="button" class="icon-button to-end" aria-label="Go to the latest" onClick={toEnd}>
          <Icon name="down" />
        </button>
      )}
    </main>
  );
}

/** Renders a row again only when one of its parts has changed. */
function StableRow({ row }: { row: Row }) {
  return useMemo(() => <ItemRow row={row} />, [row.parts.map((part) => part.seq).join()]);
}

/** Loads the page before the oldest item when it scrolls into view, or on a tap after a failure. */
function Older({ transcript }: { transcript: Transcript }) {
  const button = useRef<HTMLButtonElement>(null);
  const loading = useAction();
  const load = () => loading.run(() => transcript.loadOlder());
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && load());
    if (button.current) observer.observe(button.current);
    return () => observer.disconnect();
  }, []);
  return (
    <>
      <Callout level="error" trouble={loading.trouble} />
      <button type="button" class="link centered" ref={button} disabled={loading.busy} onClick={load}>
        Earlier messages
      </button>
    </>
  );
}
