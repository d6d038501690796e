import { batch, computed, type ReadonlySignal, signal } from "@preact/signals";
import type { Link, LinkEvents, LinkState, PairedMachine } from "../link/types";
import type { Actor, Command, Machine, Message, Session, WatchArgs } from "../protocol.gen";
import { load, remove, save } from "../storage";
import { Alerts } from "./alerts";
import { Client } from "./client";
import { type Aside, asidesOf, dropDraft, writeDraft } from "./drafts";
import { Marks } from "./marks";
import { Outbox, sessionOf } from "./outbox";
import { SessionWarnings } from "./sessionWarnings";
import { loadSnapshot, saveSnapshot } from "./snapshot";
import { Transcript } from "./transcript";
import type { Trouble } from "./trouble";

const maxWarnings = 5;
/** A connection has one watch, and the receipt of a read is not stored, so the id need not be new. */
const watchID = "watch";
/** A busy machine changes many times a second, and each snapshot is a write to disk. */
const snapshotEveryMs = 1000;

/** All that the app knows of one paired machine, kept current while the link lasts. */
export class Daemon {
  readonly client: Client;
  readonly outbox: Outbox;
  /** The news that a person has had on screen. */
  readonly read: Marks;
  /** The failures and finished work that a person has dismissed or reviewed. */
  readonly handled: Marks;
  readonly alerts: Alerts;
  /** Null until the first connection. Afterwards, like sessions, the last that was known. */
  readonly machine = signal<Machine | null>(null);
  readonly sessions = signal<ReadonlyMap<string, Session>>(new Map());
  /** Set while the machine has sessions that are not among those, and says where they begin. */
  readonly older = signal<string | undefined>(undefined);
  /** Whether what is on screen is the present. */
  readonly live = computed(() => this.client.ready.value && this.synced.value);
  /** While it is not live, when it last was. */
  readonly asOf = signal<Date | null>(null);
  /** Why this browser has no access, if it has none. */
  readonly refusal = computed(() => {
    const link = this.client.link.value;
    return link.kind === "refused" ? link.error : null;
  });
  /** What the machine calls itself. */
  readonly ownName = computed(() => this.machine.value?.name ?? this.paired.name);
  /** Its own name, and for as long as another machine has the same, what tells them apart. */
  readonly name: ReadonlySignal<string> = computed(() => {
    const own = this.ownName.value;
    const namesakes = this.all.value.filter(
      ({ paired, ownName }) => paired.id !== this.paired.id && ownName.value === own,
    );
    return namesakes.length > 0 ? `${own} (${this.paired.id.slice(0, 4)})` : own;
  });
  /** What the daemon warned of, until a person dismisses it. */
  readonly warnings = signal<readonly Trouble[]>([]);
  readonly sessionWarnings = new SessionWarnings();
  /** Devices that were paired since this one last looked. */
  readonly newDevices = computed(
    () => this.machine.value?.devices.filter(({ id }) => !this.knownDevices.value?.includes(id)) ?? [],
  );

  private readonly synced = signal(false);
  private readonly knownDevices = signal<string[] | undefined>(undefined);
  /** The sessions of a watch that has not finished its first pass. */
  private arriving: Map<string, Session> | null = null;
  /** Lets the next watch leave out the sessions that have not changed. */
  private mark: string | undefined;
  /** A time in milliseconds. Sessions that ended before it are older ones, which get no card in the inbox. */
  private horizon = 0;
  private clockOffset = 0;
  private wasLive = false;
  private snapshotTimer: ReturnType<typeof setTimeout> | undefined;
  private lastTranscript: Transcript | undefined;

  constructor(
    readonly paired: PairedMachine,
    connect: (events: LinkEvents) => Link,
    private readonly all: ReadonlySignal<readonly Daemon[]> = signal([]),
  ) {
    this.knownDevices.value = load(this.key("devices"));
    this.client = new Client(connect, () => this.watchCommand());
    this.client.listen((message) => this.receive(message));
    this.outbox = new Outbox(this.client, this.key("outbox"), paired.keyTag, (entry) => {
      const { created } = entry;
      if (created?.warning) this.sessionWarnings.set(sessionOf(entry) ?? created.id, created.warning);
      if (entry.op === "approval.decide") this.settleAnswer(entry.session, entry.args.approval, entry.unused);
    });
    this.read = new Marks(this.key("read"));
    this.handled = new Marks(this.key("handled"));
    this.alerts = new Alerts(this.key("alerts"), this.machine);
    this.restore();
    this.client.link.subscribe((link) => this.linkChanged(link));
  }

  /** Ends the connection. Nothing more is stored. */
  close(): void {
    this.wasLive = false;
    this.client.close();
  }

  /** Catches up with what another tab stored. */
  storageChanged(): void {
    this.outbox.flush();
    this.read.reload();
    this.handled.reload();
    this.alerts.reload();
  }

  /** Stores the present state, for the next time that the app opens. */
  remember(): void {
    clearTimeout(this.snapshotTimer);
    this.snapshotTimer = undefined;
    const machine = this.machine.peek();
    if (!this.wasLive || !machine) return;
    saveSnapshot(this.key("snapshot"), {
      at: this.client.lastHeard,
      machine,
      sessions: [...this.sessions.peek().values()].filter((session) => this.isRecent(session)),
    });
  }

  isRecent({ state, since }: Session): boolean {
    return (state !== "stopped" && state !== "failed") || Date.parse(since) > this.horizon;
  }

  /** Adds the next page of older sessions. */
  async fetchOlder(): Promise<void> {
    const from = this.older.peek();
    if (!from) return;
    const { older } = await this.client.once("watch.older", { older: from });
    if (this.older.peek() === from) this.older.value = older;
  }

  workspaceName(dir: string): string {
    return this.machine.value?.workspaces.find((workspace) => workspace.dir === dir)?.name ?? dir;
  }

  /** Where this machine's things are stored. */
  key(name: string): string {
    return `${this.paired.id}/${name}`;
  }

  /** The machine's clock, in milliseconds. */
  now(): number {
    return Date.now() + this.clockOffset;
  }

  isThisDevice(device: string | undefined): boolean {
    return device !== undefined && device === this.client.hello.value?.device;
  }

  who(actor: Actor): string {
    return this.isThisDevice(actor.device) ? "you" : actor.name;
  }

  /** The last one is kept, so that a look at the changes and back fetches nothing twice. */
  transcript(session: string): Transcript {
    if (this.lastTranscript?.session !== session) this.lastTranscript = new Transcript(this.client, session);
    return this.lastTranscript;
  }

  warn(warning: Trouble): void {
    const others = this.warnings.value.filter(({ message }) => message !== warning.message);
    this.warnings.value = [...others, warning].slice(-maxWarnings);
  }

  dismiss(warning: Trouble): void {
    this.warnings.value = this.warnings.value.filter((other) => other !== warning);
  }

  acknowledgeDevice(id: string): void {
    const present = this.machine.value?.devices.map((device) => device.id) ?? [];
    this.rememberDevices(present.filter((other) => other === id || this.knownDevices.value?.includes(other)));
  }

  /** An answer's draft is kept until its delivery, so that a card never comes back without it. */
  private settleAnswer(session: string, approval: string, unused: string | undefined): void {
    const key = this.key(`${asidesOf(session)}/${approval}`);
    if (!unused) {
      dropDraft(key);
      return;
    }
    const trouble = writeDraft(key, { kind: "unused", text: unused } satisfies Aside);
    if (trouble) this.warn(trouble);
  }

  private restore(): void {
    const snapshot = loadSnapshot(this.key("snapshot"));
    if (!snapshot) return;
    this.machine.value = snapshot.machine;
    this.sessions.value = new Map(snapshot.sessions.map((session) => [session.id, session]));
    this.asOf.value = new Date(snapshot.at);
  }

  private linkChanged(link: LinkState): void {
    if (this.wasLive) this.asOf.value = new Date(this.client.lastHeard);
    this.remember();
    this.wasLive = false;
    if (link.kind === "refused") remove(this.key("snapshot"));
  }

  private rememberDevices(ids: string[]): void {
    this.knownDevices.value = ids;
    save(this.key("devices"), ids);
  }

  private receive({ type, receipt, machine, session, removed, synced }: Message): void {
    if (receipt?.id === watchID && receipt.error) this.warn(receipt.error);
    if (type === "hello") this.beginSync();
    else if (type === "synced") this.finishSync(synced);
    else if (machine) this.update(machine);
    else if (session) this.updateSession(session);
    else if (removed) this.changeSessions((sessions) => sessions.delete(removed));
    else return;
    this.snapshotTimer ??= setTimeout(() => this.remember(), snapshotEveryMs);
  }

  private watchCommand(): Command {
    return { id: watchID, op: "watch", args: { recent: true, since: this.mark } satisfies WatchArgs };
  }

  private beginSync(): void {
    this.synced.value = false;
    this.arriving = new Map();
  }

  private finishSync(synced: Message["synced"]): void {
    const arrived = this.arriving ?? this.sessions.value;
    this.mark = synced?.mark;
    this.horizon = synced?.older ? Date.parse(synced.older) : 0;
    batch(() => {
      if (!synced?.partial) this.older.value = synced?.older;
      this.sessions.value = synced?.partial ? new Map([...this.sessions.value, ...arrived]) : arrived;
      this.synced.value = true;
    });
    this.arriving = null;
    this.wasLive = true;
  }

  private update(machine: Machine): void {
    this.clockOffset = Date.parse(machine.now) - Date.now();
    const own = this.client.hello.peek()?.device;
    // To a device that has just paired, the others are not new, so none of them gets a banner.
    if (own && !this.knownDevices.value?.includes(own)) {
      this.rememberDevices([own, ...machine.devices.map(({ id }) => id)]);
      this.alerts.dismiss(machine); // nor does the alert of its own link
    }
    this.machine.value = machine;
  }

  private updateSession(session: Session): void {
    this.changeSessions((sessions) => sessions.set(session.id, session));
    // A request is shown at once. The rest of a long list can take several more round trips.
    if (this.arriving && session.approvals?.length) {
      this.sessions.value = new Map(this.sessions.value).set(session.id, session);
    }
  }

  private changeSessions(change: (sessions: Map<string, Session>) => void): void {
    const sessions = this.arriving ?? new Map(this.sessions.value);
    change(sessions);
    if (!this.arriving) this.sessions.value = sessions;
  }
}
