// The times that the app can pick and put into words, and the cron expressions that stand for them.
import type { AddScheduleArgs } from "../protocol.gen";

export type Repeat = "once" | "hourly" | "daily" | "weekdays" | "weekly" | "monthly";

/** What is picked, on the machine's clock. Each kind of repeat reads only the parts that it needs. */
export interface Picked {
  readonly repeat: Repeat;
  /** As inputs of the types date and time give them. */
  readonly date: string;
  readonly time: string;
  /** Days of the week, from 0 for Sunday. */
  readonly days: readonly number[];
  readonly dayOfMonth: number;
}

export const dayNames = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/** It is undefined while a part that is needed is missing. */
export function timing({ repeat, date, time, days, dayOfMonth }: Picked): Omit<AddScheduleArgs, "new"> | undefined {
  if (repeat === "hourly") return { cron: "0 * * * *" };
  if (!time) return undefined;
  const [hour, minute] = time.split(":").map(Number);
  switch (repeat) {
    case "once":
      return date ? { at: `${date} ${time}` } : undefined;
    case "daily":
      return { cron: `${minute} ${hour} * * *` };
    case "weekdays":
      return { cron: `${minute} ${hour} * * 1-5` };
    case "weekly":
      return days.length > 0 ? { cron: `${minute} ${hour} * * ${days.toSorted().join(",")}` } : undefined;
    case "monthly":
      return { cron: `${minute} ${hour} ${dayOfMonth} * *` };
  }
}

const named: Record<string, string> = {
  "@hourly": "0 * * * *",
  "@daily": "0 0 * * *",
  "@weekly": "0 0 * * 0",
  "@monthly": "0 0 1 * *",
};

/** Puts an expression into words. One that is beyond them is shown as it is. */
export function describe(cron: string): string {
  const fields = /^(\d+) (\d+|\*) (\d+|\*) \* (\*|1-5|mon-fri|[0-7](?:,[0-7])*)$/.exec(named[cron] ?? cron);
  const [, minute = "", hour = "", day = "", weekdays = ""] = fields ?? [];
  const at = `at ${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
  if (!fields || (day !== "*" && weekdays !== "*")) return cron;
  if (hour === "*") {
    if (day !== "*" || weekdays !== "*") return cron;
    return Number(minute) === 0 ? "Every hour" : `Every hour, at ${Number(minute)} past`;
  }
  if (day !== "*") return `Day ${Number(day)} of every month ${at}`;
  if (weekdays === "*") return `Every day ${at}`;
  if (weekdays.includes("-")) return `Weekdays ${at}`;
  const names = weekdays.split(",").map((number) => dayNames[Number(number) % 7]);
  return `Every ${names.join(", ")} ${at}`;
}

/** The date and time that a clock shows which is offset seconds east of UTC. */
export function clockAt(ms: number, offset: number): { date: string; time: string } {
  const shown = new Date(ms + offset * 1000).toISOString();
  return { date: shown.slice(0, 10), time: shown.slice(11, 16) };
}

/** A time of the schedule list, which carries the machine's offset, as the machine's clock shows it. */
export function machineMoment(rfc3339: string): string {
  const day = new Date(`${rfc3339.slice(0, 10)}T00:00:00Z`);
  const date = day.toLocaleDateString([], { weekday: "short", day: "numeric", month: "short", timeZone: "UTC" });
  return `${date}, ${rfc3339.slice(11, 16)}`;
}
