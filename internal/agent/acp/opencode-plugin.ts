// Makes opencode ask before it acts, without weakening any rule of the user's.
//
// Of opencode's rules the last that matches wins, and every setting that a
// launcher can pass comes after the user's. Only a plugin can put rules first.

type Rules = Record<string, string | Record<string, string>>;

interface Config {
  permission?: Rules;
  mcp?: Record<string, unknown>;
  agent?: Record<string, { permission?: Rules }>;
}

// rcd starts opencode with this rule denying everything, in case the plugin does not load.
const lock = "***";

function ask(config: Config): void {
  const { [lock]: _, ...own } = config.permission ?? {};
  const servers = Object.keys(config.mcp ?? {}).map((name) => `${name.replace(/[^\w-]/g, "_")}_`);
  // The star keeps these keys apart from the user's own.
  const asks = ["bash", "edit", "webfetch", "websearch", ...servers].map((tool) => [`${tool}*`, "ask"] as const);
  const rules = Object.entries(own);
  // Allowing everything is a mode rather than a rule, and rcd starts in the asking mode.
  rules.splice(own["*"] === "allow" ? Object.keys(own).indexOf("*") + 1 : 0, 0, ...asks);
  // Over ACP a sub-agent's requests reach nobody, and it would wait for ever.
  config.permission = { ...Object.fromEntries(rules), "task*": "deny" };

  // The asks come after the plan agent's built-in ban on edits, so it is repeated.
  const plan = config.agent?.plan;
  config.agent = { ...config.agent, plan: { ...plan, permission: { "edit*": "deny", ...plan?.permission } } };
}

export const AskFirst = async () => ({ config: async (config: Config) => ask(config) });
