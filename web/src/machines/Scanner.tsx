import { useEffect, useRef, useState } from "preact/hooks";
import { type Trouble, troubleOf } from "../client/trouble";
import { isPairingLink } from "../link";
import { Callout } from "../ui/Callout";
import { Sheet } from "../ui/Sheet";

/** Shows the camera until it sees a pairing code. */
export function Scanner({ onLink, onClose }: { onLink: (link: string) => void; onClose: () => void }) {
  const video = useRef<HTMLVideoElement>(null);
  const [trouble, setTrouble] = useState<Trouble>();
  useEffect(() => {
    const closed = new AbortController();
    const watch = async (element: HTMLVideoElement) => {
      for await (const text of (await import("./camera")).codesSeen(element, closed.signal)) {
        if (isPairingLink(text)) return onLink(text);
        setTrouble({ message: "That is not a pairing code.", remedy: "Get one with: rcd pair" });
      }
    };
    const explain = (error: unknown) =>
      setTrouble({
        message: `The camera did not start: ${troubleOf(error).message}`,
        remedy: "Allow this site to use it, or paste the link from: rcd pair --url",
      });
    if (video.current) watch(video.current).catch(explain);
    return () => closed.abort();
  }, []);
  return (
    <Sheet title="Scan the code" onClose={onClose}>
      <video class="camera" ref={video} muted playsInline aria-label="Camera" />
      <Callout level="error" trouble={trouble} />
    </Sheet>
  );
}
