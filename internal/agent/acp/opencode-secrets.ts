// Keeps opencode from rcd's secret files. It is a plugin of its own at the desk, and part of the other one elsewhere.

/** Fails a call that names one of rcd's secret files, whatever the rules would say to it. */
async function keepSecrets(_: unknown, call: { args?: Record<string, unknown> }): Promise<void> {
  const pattern = process.env.RCD_SECRET_PATTERN;
  const { command, filePath, path, include, patchText } = call.args ?? {};
  // A patch names its files in the lines that begin with stars. The rest is content.
  const patched = String(patchText).match(/^\s*\*\*\* .*/gm) ?? [];
  const named = [command, filePath, path, `${path}/${include}`, ...patched].join("\n");
  if (pattern && new RegExp(pattern).test(named)) throw new Error("That file holds rcd's own secrets.");
}

export const KeepSecrets = async () => ({ "tool.execute.before": keepSecrets });
