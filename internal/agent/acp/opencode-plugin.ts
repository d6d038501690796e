// Makes opencode ask before it acts, without weakening any rule of the user's, and report its edits.
//
// Of opencode's rules the last that matches wins, and every setting that a
// launcher can pass comes after the user's. Only a plugin can put rules first.

type Rules = Record<string, string | Record<string, string>>;

interface Config {
  permission?: Rules;
  mcp?: Record<string, unknown>;
  agent?: Record<string, { permission?: Rules }>;
}

interface Call {
  tool: string;
  args?: { filePath?: string };
}

interface Result {
  output: string;
  metadata?: { files?: { filePath?: string }[] };
}

interface Briefing {
  hookSpecificOutput?: { additionalContext: string };
}

// rcd starts opencode with this rule denying everything, in case the plugin does not load.
const lock = "***";

function ask(config: Config): void {
  const { [lock]: _, ...own } = config.permission ?? {};
  const servers = ["rcd", ...Object.keys(config.mcp ?? {})].map((name) => `${name.replace(/[^\w-]/g, "_")}_`);
  // The star keeps these keys apart from the user's own.
  const asks = ["bash", "edit", "webfetch", "websearch", ...servers].map((tool) => [`${tool}*`, "ask"] as const);
  const reads = (process.env.RCD_TOOLS_READ_ONLY?.match(/\S+/g) ?? []).map((tool) => [`rcd_${tool}`, "allow"] as const);
  const rules: (readonly [string, Rules[string]])[] = Object.entries(own);
  // Allowing everything is a mode rather than a rule, and rcd starts in the asking mode.
  rules.splice(own["*"] === "allow" ? Object.keys(own).indexOf("*") + 1 : 0, 0, ...asks, ...reads);
  // Over ACP a sub-agent's requests reach nobody, and it would wait for ever.
  config.permission = { ...Object.fromEntries(rules), "task*": "deny" };

  // The asks come after the plan agent's built-in ban on edits, so it is repeated.
  const plan = config.agent?.plan;
  config.agent = { ...config.agent, plan: { ...plan, permission: { "edit*": "deny", ...plan?.permission } } };
}

/** ACP cannot give a server a time limit, but an entry of the same name lends its own. */
function waitForTools(config: Config): void {
  const { RCD_TOOLS_URL: url, RCD_TOOLS_DEADLINE_MS: deadline } = process.env;
  if (url) config.mcp = { ...config.mcp, rcd: { type: "remote", url, enabled: false, timeout: Number(deadline) } };
}

/** Adds an edit's diagnostics to its result. If rcd does not answer, they come with the next prompt. */
async function brief(call: Call, result: Result): Promise<void> {
  const url = process.env.RCD_TOOLS_EDITED_URL;
  if (!url || !["edit", "write", "apply_patch"].includes(call.tool)) return;
  const files = [call.args, ...(result.metadata?.files ?? [])].map((file) => file?.filePath ?? "");
  const reply: Briefing = await fetch(url, {
    method: "POST",
    headers: { Authorization: `Bearer ${process.env.RCD_TOOLS_TOKEN}` },
    body: JSON.stringify({ files }),
    signal: AbortSignal.timeout(15_000),
  })
    .then((response) => response.json() as Promise<Briefing>)
    .catch(() => ({}));
  if (reply.hookSpecificOutput) result.output += `\n\n${reply.hookSpecificOutput.additionalContext}`;
}

// opencode passes a verdict to its own HTTP server once, and ignores a failure. After a stall that server
// closes an idle connection just as it is reused, and the turn would wait for ever. So none is kept.
const send = globalThis.fetch;
globalThis.fetch = Object.assign((target: Request | URL | string, options?: RequestInit) => {
  const own = target instanceof Request && target.url.startsWith("http://127.0.0.1:");
  return send(target, own ? { ...options, keepalive: false } : options);
}, send);

async function configure(config: Config): Promise<void> {
  ask(config);
  waitForTools(config);
}

export const AskFirst = async () => ({
  config: configure,
  "tool.execute.after": brief,
});
