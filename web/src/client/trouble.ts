/** Something that went wrong, worded for the person who will read it. */
export interface Trouble {
  readonly message: string;
  readonly remedy?: string;
  readonly code?: string;
}

/** A command's refusal, by the daemon or before it was sent. */
export class Refusal extends Error implements Trouble {
  readonly code?: string;
  readonly remedy?: string;

  constructor(trouble: Trouble) {
    super(trouble.message);
    this.code = trouble.code;
    this.remedy = trouble.remedy;
  }
}

/** The connection ended before a receipt came, so the command may or may not have run. */
export class Disconnected extends Refusal {
  constructor() {
    super({
      message: "The connection dropped before the machine answered, so the result is unknown.",
      remedy: "Check again once it is back.",
    });
  }
}

/** Any thrown value as plain data. */
export function troubleOf(thrown: unknown): Trouble {
  if (!(thrown instanceof Error)) return { message: String(thrown) };
  const { message, remedy, code } = thrown as Trouble;
  return { message, remedy, code };
}
