// The table of routes, and the translation between a route and its address. Routes live in the address's fragment,
// so that any static host can serve the app and none learns what is open.

/**
 * The screens of one machine, each at #/MACHINE/SCREEN/ARGUMENT/…, with the arguments that it needs and then those
 * that it may have. Notifications and bookmarks keep these addresses, so a name or an order never changes.
 */
const screens = {
  new: { needs: [], may: [] },
  session: { needs: ["session"], may: ["approval", "at"] },
  changes: { needs: ["session"], may: ["checkpoint", "path", "line"] },
  files: { needs: ["session"], may: ["path", "by", "query", "line"] },
  file: { needs: ["session", "path"], may: ["line"] },
  terminal: { needs: ["session", "shell"], may: [] },
  login: { needs: ["session", "shell"], may: [] },
  page: { needs: ["session", "port"], may: ["path"] },
  checkpoints: { needs: ["session"], may: [] },
  pull: { needs: ["session"], may: [] },
  decisions: { needs: ["session"], may: [] },
  fork: { needs: ["session"], may: ["why"] },
  tries: { needs: ["session"], may: [] },
  import: { needs: ["dir"], may: [] },
  setup: { needs: ["dir"], may: [] },
  repositories: { needs: [], may: [] },
  alerts: { needs: [], may: [] },
  devices: { needs: [], may: [] },
  doctor: { needs: [], may: [] },
  notifications: { needs: [], may: [] },
  rules: { needs: [], may: [] },
  schedules: { needs: [], may: [] },
  trash: { needs: [], may: [] },
} as const;

export const homePath = "#/";
export const machinesPath = "#/machines";

/** The way to an iPhone's Home Screen. The pairing links in it are for the installed app. */
export function installPath(links: readonly string[] = []): string {
  return `#/${["install", ...links].map(encodeURIComponent).join("/")}`;
}

type Screens = typeof screens;
type ScreenName = keyof Screens;
type Strings<Names extends readonly string[]> = { -readonly [I in keyof Names]: string };
type Arguments<S extends ScreenName> = [...Strings<Screens[S]["needs"]>, ...Partial<Strings<Screens[S]["may"]>>];

/** A screen of the table, with its machine's id and its arguments by name. */
export type ScreenRoute = {
  [S in ScreenName]: { screen: S; machine: string } & Record<Screens[S]["needs"][number], string> &
    Partial<Record<Screens[S]["may"][number], string>>;
}[ScreenName];

export type Route =
  | { screen: "inbox" | "machines"; machine?: undefined }
  | { screen: "install"; links: string[]; machine?: undefined }
  /** "machine" is an address that names only a machine, and "unknown" one that goes on to no screen of the table. */
  | { screen: "machine" | "unknown"; machine: string }
  | ScreenRoute;

/** The address of a machine, or of one of its screens. */
export function pathTo<S extends ScreenName>(
  daemon: { readonly paired: { readonly id: string } },
  ...place: [] | [screen: S, ...Arguments<S>]
): string {
  return `#/${[daemon.paired.id, ...(place as string[])].map(encodeURIComponent).join("/")}`;
}

/** The address of a session, opened at the item with that position. A dash stands for no approval. */
export function pathToItem(daemon: Parameters<typeof pathTo>[0], session: string, pos: number): string {
  return pathTo(daemon, "session", session, "-", String(pos));
}

/** The route that a fragment names. One that cannot be read leads to the inbox. */
export function parseRoute(fragment: string): Route {
  const [machine, screen, ...values] = partsOf(fragment);
  if (!machine) return { screen: "inbox" };
  if (machine === "install") return { screen: "install", links: screen ? [screen, ...values] : [] };
  if (!screen) return machine === "machines" ? { screen: "machines" } : { screen: "machine", machine };
  if (!Object.hasOwn(screens, screen)) return { screen: "unknown", machine };
  const { needs, may } = screens[screen as ScreenName];
  if (values.length < needs.length) return { screen: "unknown", machine };
  const named = [...needs, ...may].slice(0, values.length).map((name, i) => [name, values[i]]);
  return { screen, machine, ...Object.fromEntries(named) };
}

function partsOf(fragment: string): string[] {
  try {
    return fragment.startsWith("#/") ? fragment.slice(2).split("/").filter(Boolean).map(decodeURIComponent) : [];
  } catch {
    return []; // a mistyped escape
  }
}
