// The status item, and the commands that run rcd.
import * as vscode from "vscode";
import { type Args, type Client, text } from "./server";

interface Session {
  id: string;
  title: string;
  dir: string;
  waiting: number;
}

interface Daemon {
  program: string;
  /** Its RCD_HOME, or empty. */
  home: string;
  sessions: Session[];
}

/** An agent writes titles, and "$(name)" in a label would become an icon. */
const plain = (title: string) => title.replaceAll("$(", "\\$(");

export class Sessions {
  private readonly daemons = new Map<Client, Daemon>();
  private readonly item = vscode.window.createStatusBarItem("rcd", vscode.StatusBarAlignment.Left);

  constructor() {
    this.item.name = "rcd";
    this.item.command = "rcd.attach";
  }

  dispose() {
    this.item.dispose();
  }

  update(args: Args, client: Client) {
    if (!Array.isArray(args.sessions)) throw new Error("sessions must be a list");
    if (!client.stream) return;
    this.daemons.set(client, { program: text(args, "program"), home: text(args, "home"), sessions: args.sessions });
    this.draw();
  }

  forget(client: Client) {
    this.daemons.delete(client);
    this.draw();
  }

  private draw() {
    const sessions = [...this.daemons.values()].flatMap((daemon) => daemon.sessions);
    const waiting = sessions.reduce((sum, session) => sum + session.waiting, 0);
    this.item.text = waiting > 0 ? `$(bell) rcd: ${waiting} waiting` : "$(plug) rcd";
    this.item.tooltip = `Connected to rcd, with ${sessions.length} session(s). Click to attach.`;
    this.item.backgroundColor = waiting > 0 ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    if (this.daemons.size > 0) this.item.show();
    else this.item.hide();
  }

  connected(): Daemon {
    const [daemon] = this.daemons.values();
    if (!daemon) throw new Error("rcd is not connected. Run rcd in this window's terminal; rcd ide status says more.");
    return daemon;
  }

  private pick(placeHolder: string) {
    this.connected();
    const choices = [...this.daemons.values()].flatMap((daemon) =>
      daemon.sessions.map((session) => ({
        label: plain(session.title),
        description: session.waiting > 0 ? `${session.waiting} waiting` : session.id,
        daemon,
        session,
      })),
    );
    if (choices.length === 0) throw new Error("There is no session yet. Run: rcd: Start a Session");
    choices.reverse().sort((a, b) => b.session.waiting - a.session.waiting);
    return vscode.window.showQuickPick(choices, { placeHolder });
  }

  async start() {
    const daemon = this.connected();
    const folders = vscode.workspace.workspaceFolders ?? [];
    const folder = folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0];
    if (folder) run(daemon, ["new", "--attach"], folder.uri.fsPath);
  }

  async attach() {
    const choice = await this.pick("Attach to a session");
    if (choice) run(choice.daemon, ["attach", choice.session.id]);
  }

  async openWorktree() {
    const choice = await this.pick("Open a session's folder in a new window");
    if (!choice) return;
    const folder = vscode.Uri.file(choice.session.dir);
    await vscode.commands.executeCommand("vscode.openFolder", folder, { forceNewWindow: true });
  }
}

/** rcd is the terminal's own process, so no shell reads its arguments. */
function run({ program, home }: Daemon, shellArgs: string[], cwd?: string) {
  const env = { RCD_HOME: home || null };
  vscode.window.createTerminal({ name: "rcd", shellPath: program, shellArgs, cwd, env, isTransient: true }).show();
}
