import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** A tap this soon after a control came or moved was meant for whatever was there before. */
const settleMs = 500;
/** A smaller shift leaves the same control under the thumb. */
const stillWithin = 8;

/** Whether an element has stayed where it is for half a second. A person's own scrolling does not count as moving. */
export function useSettled(element: RefObject<HTMLElement | null>): boolean {
  const [settled, setSettled] = useState(false);
  useLayoutEffect(() => {
    const place = () => element.current?.getBoundingClientRect().top ?? 0;
    let top = place();
    let timer = setTimeout(setSettled, settleMs, true);
    let looking = false;
    const look = () => {
      looking = false;
      if (Math.abs(place() - top) < stillWithin) return;
      top = place();
      setSettled(false);
      clearTimeout(timer);
      timer = setTimeout(setSettled, settleMs, true);
    };
    // After the frame, when a view that follows its end has scrolled too.
    const lookSoon = () => {
      if (!looking) requestAnimationFrame(() => setTimeout(look));
      looking = true;
    };
    const scrolled = () => {
      if (!looking) top = place();
    };

    const gone = new AbortController();
    const changes = new MutationObserver(lookSoon);
    changes.observe(document.documentElement, {
      subtree: true,
      childList: true,
      characterData: true,
      attributes: true,
    });
    addEventListener("resize", lookSoon, { signal: gone.signal });
    addEventListener("scroll", scrolled, { signal: gone.signal, capture: true, passive: true });
    return () => {
      gone.abort();
      changes.disconnect();
      clearTimeout(timer);
    };
  }, []);
  return settled;
}
