import DOMPurify, { type Config } from "dompurify";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Text } from "../ui/Text";
import { htmlBlocks } from "./html";

const allowList = {
  ALLOWED_TAGS:
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["href", "start", "align"],
  ADD_URI_SAFE_ATTR: ["start", "align"],
  ALLOWED_URI_REGEXP: /^(https?:\/\/|mailto:)/i,
  ALLOW_DATA_ATTR: false,
  ALLOW_ARIA_ATTR: false,
  RETURN_DOM_FRAGMENT: true,
} as const satisfies Config;

/** Longer text stays plain, because each update of a stream parses all of it again. */
const maxMarkdown = 200_000;

export function Markdown({ text }: { text: string }) {
  const blocks = parse(text);
  if (!blocks) {
    return (
      <p class="plain">
        <Text>{text}</Text>
      </p>
    );
  }
  return <div class="markdown">{blocks.map((html) => html && <Block html={html} />)}</div>;
}

function parse(text: string): string[] | null {
  try {
    return text.length <= maxMarkdown ? htmlBlocks(text) : null;
  } catch {
    return null; // nested too deeply for the parser's stack
  }
}

/** Only a block that changed is rebuilt, so a stream costs little and a selection above it stays. */
function Block({ html }: { html: string }) {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const content = DOMPurify.sanitize(html, allowList) ?? new DocumentFragment();
    for (const link of content.querySelectorAll<HTMLAnchorElement>("a[href]")) {
      link.target = "_blank";
      link.rel = "noopener noreferrer";
    }
    element.current?.replaceChildren(content);
  }, [html]);
  return <div dir="auto" ref={element} />;
}
