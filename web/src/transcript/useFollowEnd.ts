import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Within this many pixels of the end still counts as being there. */
const slack = 40;

/**
 * Keeps a scroller at its end while its content grows, until the reader scrolls up
 * or opens a fold. When top changes, items came or went above, and the view stays put.
 */
export function useFollowEnd(top: unknown) {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const view = useRef({ following: true, scrollTop: 0, height: 0 }).current;
  const [following, setFollowing] = useState(true);

  const follow = (on: boolean) => {
    view.following = on;
    setFollowing(on);
  };
  const scrollTo = (element: HTMLElement, position: number) => {
    element.scrollTop = position;
    view.scrollTop = element.scrollTop;
  };
  const toEnd = () => {
    follow(true);
    if (scroller.current) scrollTo(scroller.current, scroller.current.scrollHeight);
  };

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || !content.current) return;
    const atEnd = () => element.scrollHeight - element.scrollTop - element.clientHeight < slack;
    element.addEventListener("scroll", () => {
      if (atEnd()) follow(true);
      else if (element.scrollTop < view.scrollTop) follow(false);
      view.scrollTop = element.scrollTop;
    });
    element.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("summary")) view.following = false;
    });
    const observer = new ResizeObserver(() => {
      if (view.following) toEnd();
      else follow(atEnd());
      view.height = element.scrollHeight;
    });
    observer.observe(element);
    observer.observe(content.current);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (element && !view.following) scrollTo(element, element.scrollTop + element.scrollHeight - view.height);
  }, [top]);

  return { scroller, content, following, toEnd };
}
