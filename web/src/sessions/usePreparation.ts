import { useEffect, useMemo } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import type { NewSessionArgs } from "../protocol.gen";

/** More of a prompt's first line than a session's name is made from. */
const nameLength = 100;
/** Typing renews the request this often, since the machine gives up on one that it does not hear of. */
const renewMs = 60_000;

/**
 * Has the machine get a session ready while its prompt is typed. The machine decides what is safe to do early, and
 * whether Start can use it, so a request that fails costs only time. While `starting`, the preparation is left alone.
 */
export function usePreparation(args: NewSessionArgs, starting: boolean): void {
  const { client } = useDaemon();
  const connected = client.ready.value && client.can("session.prepare");
  const { attachments, editor, open_pr, prompt = "", ...choices } = args;
  const request = { ...choices, prompt: prompt.split("\n", 1)[0]?.slice(0, nameLength) };
  const typed = !!(prompt || args.title);
  const period = useMemo(() => Math.floor(Date.now() / renewMs), [prompt]);

  useEffect(() => {
    if (connected && typed && !starting) client.once("session.prepare", request).catch(() => {});
  }, [client, connected, starting, period, JSON.stringify(request)]);

  const wanted = connected && (typed || starting);
  useEffect(() => {
    if (wanted) return () => void client.once("session.unprepare", {}).catch(() => {});
  }, [client, wanted]);
}
