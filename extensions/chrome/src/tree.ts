import { short } from "./consent";
import type { Result } from "./messages";
import { longestText } from "./records";
import type { Tab } from "./tab";

interface Node {
  nodeId: string;
  ignored: boolean;
  role?: { value: string };
  name?: { value: string };
  value?: { value: unknown };
  properties?: { name: string; value: { value: unknown } }[];
  childIds?: string[];
  backendDOMNodeId?: number;
}

/** Chrome takes many seconds to describe more. */
const mostElements = 20_000;
const longestName = 2000;
const deepest = 20;
const silent = new Set(["none", "generic", "RootWebArea", "LabelText", "MenuListPopup", "paragraph"]);
const skipped = new Set(["InlineTextBox", "LineBreak", "ListMarker"]);
const states = new Set(["checked", "disabled", "expanded", "focused", "invalid", "pressed", "required", "selected"]);

/** References are never used twice, so one from an earlier page cannot hit something on this one. */
let lastRef = 0;

export async function readTree(tab: Tab, origins: readonly string[], offset: number): Promise<Result> {
  const elements = Number((await tab.evaluate(`document.getElementsByTagName("*").length`, origins)).value);
  if (elements > mostElements) {
    throw new Error(
      `the page has ${elements} elements, over the ${mostElements} that can be read; use browser_screenshot`,
    );
  }
  const { nodes } = await tab.send<{ nodes: Node[] }>("Accessibility.getFullAXTree");
  const known = new Map([...tab.refs].map(([ref, node]) => [node, ref]));
  tab.refs = new Map();
  const lines = outline(nodes, (node) => {
    const ref = known.get(node) ?? `e${++lastRef}`;
    tab.refs.set(ref, node);
    return ref;
  }).slice(offset);
  let room = longestText;
  const end = lines.findIndex((line) => {
    room -= new Blob([line]).size + 1;
    return room < 0;
  });
  if (end < 0) return { text: lines.join("\n") };
  const rest = `[cut: ${lines.length - end} more lines; read on with offset ${offset + end}]`;
  return { text: [...lines.slice(0, end), rest].join("\n"), cut: true };
}

function outline(nodes: Node[], refer: (node: number) => string): string[] {
  const byId = new Map(nodes.map((node) => [node.nodeId, node]));
  const lines: string[] = [];
  const visit = (node: Node | undefined, depth: number, said: string) => {
    const role = node?.role?.value ?? "none";
    if (!node || skipped.has(role)) return;
    const name = node.name?.value.trim() ?? "";
    const indent = " ".repeat(Math.min(depth, deepest));
    if (role === "StaticText") {
      if (!node.ignored && !said.includes(name)) lines.push(indent + quote(name));
      return;
    }
    const has = (property: string) => node.properties?.some((p) => p.name === property);
    const listed = !node.ignored && (!silent.has(role) || (role === "generic" && has("focusable")));
    if (listed) {
      const ref = node.backendDOMNodeId && `[${refer(node.backendDOMNodeId)}]`;
      lines.push(indent + [role, name && quote(name), ...details(node), ref].filter(Boolean).join(" "));
    }
    if (listed && role === "textbox") return; // its children repeat its value
    for (const child of node.childIds ?? []) visit(byId.get(child), listed ? depth + 1 : depth, listed ? name : said);
  };
  visit(nodes[0], 0, "");
  return lines;
}

function details({ value, properties = [] }: Node): string[] {
  const text = String(value?.value ?? "");
  const on = properties.filter((p) => states.has(p.name) && p.value.value && p.value.value !== "false");
  // Chrome gives a password as one bullet for each character. Even its length is left out.
  return [text && (/^•+$/.test(text) ? "value=[hidden]" : `value=${quote(text)}`), ...on.map((p) => p.name)];
}

function quote(text: string): string {
  return JSON.stringify(short(text, longestName));
}
