// Runs the commands that change files. Their questions and results outlive the screen that began them.
import { batch, signal } from "@preact/signals";
import type { Args, Op, Result } from "../client/client";
import type { Daemon } from "../client/daemon";
import type { Change, Consent } from "../protocol.gen";
import { replaceRoute } from "./navigation";

type ChangeOp = { [O in Op]: Result<O> extends Change ? O : never }[Op];

export interface Question {
  readonly consent: Consent;
  agree(): Promise<void>;
}

export interface Outcome {
  readonly daemon: Daemon;
  readonly op: ChangeOp;
  readonly args: unknown;
  readonly session?: string;
  readonly change: Change;
  /** The fragment of the screen that shows it. */
  readonly at: string;
}

export const question = signal<Question | null>(null);
export const outcome = signal<Outcome | null>(null);
/** Rises after each attempt at a change, so that the screens that show files fetch them again. */
export const revision = signal(0);

/**
 * Runs op, and asks first if the daemon wants consent. On success it opens the path next, unless the person has left
 * the screen meanwhile.
 */
export async function change<O extends ChangeOp>(daemon: Daemon, op: O, args: Args<O>, next?: string): Promise<void> {
  const from = location.hash;
  let result: Change;
  try {
    result = await daemon.client.call(op, args);
  } finally {
    revision.value++;
  }
  const consent = result.ask;
  if (consent) {
    question.value = { consent, agree: () => change(daemon, op, { ...args, confirm: consent.token }, next) };
    return;
  }
  batch(() => {
    if (next && !result.conflict && location.hash === from) replaceRoute(next);
    const { session } = args as { session?: string };
    outcome.value = { daemon, op, args, session, change: result, at: location.hash };
  });
}
