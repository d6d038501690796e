// Proposed edits as native diffs. This only reports the verdict: the file is written by rcd or its agent.
import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import * as vscode from "vscode";
import { Drafts } from "./drafts";
import { type Args, type Client, text } from "./server";

const proposedScheme = "rcd-proposed";
const currentScheme = "rcd-current";
/** Keeps the buttons of a tab in sight. */
const maxTitle = 16;
/** A save that is still on its way when a diff closes must find its file. */
const lingerMs = 60_000;

interface Diff {
  client: Client;
  id: string;
  filePath: string;
  current: vscode.Uri;
  proposed: vscode.Uri;
  /** Set once a person has changed the proposal. */
  typedIn?: boolean;
}

const same = (a: vscode.Uri, b: vscode.Uri) => a.toString() === b.toString();
const shows = (tab: vscode.Tab | undefined, diff: Diff) =>
  (tab?.input instanceof vscode.TabInputTextDiff && same(tab.input.modified, diff.proposed)) ||
  (tab?.input instanceof vscode.TabInputText && same(tab.input.uri, diff.proposed));
const tabsOf = (diff: Diff) =>
  vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => shows(tab, diff));
const documentOf = (diff: Diff) => vscode.workspace.textDocuments.find(({ uri }) => same(uri, diff.proposed));

export class Diffs {
  private readonly open = new Set<Diff>();
  private readonly drafts = new Drafts();
  private readonly subscriptions = vscode.Disposable.from(
    vscode.workspace.registerFileSystemProvider(proposedScheme, this.drafts, { isCaseSensitive: true }),
    vscode.workspace.registerFileSystemProvider(currentScheme, this.drafts, {
      isCaseSensitive: true,
      isReadonly: true,
    }),
    vscode.workspace.onWillSaveTextDocument(({ document, reason }) => {
      // Save All also saves a diff that nobody is looking at. The usual key is bound to the
      // command as well, since a save that meets an auto save in progress is not announced.
      const diff = this.at(document.uri);
      if (diff && diff === this.active() && reason === vscode.TextDocumentSaveReason.Manual) void this.accept();
    }),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      const diff = this.at(document.uri);
      if (diff && contentChanges.length > 0) diff.typedIn = true;
    }),
    vscode.workspace.onDidSaveTextDocument((document) => {
      const diff = this.at(document.uri);
      if (diff) this.log(`Saved with no verdict: ${diff.filePath}`);
    }),
    vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
      for (const diff of this.open) {
        const gone = closed.some((tab) => shows(tab, diff)) && tabsOf(diff).length === 0;
        if (gone) void this.end(diff, "ide/diffClosed");
      }
    }),
  );

  constructor(private readonly log: (line: string) => void) {}

  dispose() {
    this.subscriptions.dispose();
  }

  private at(uri: vscode.Uri) {
    return [...this.open].find((diff) => same(diff.proposed, uri));
  }

  private active() {
    const uri = vscode.window.activeTextEditor?.document.uri;
    return uri && [...this.open].find((diff) => same(diff.proposed, uri) || same(diff.current, uri));
  }

  async show(args: Args, client: Client) {
    const [id, filePath] = [text(args, "id"), text(args, "filePath")];
    const [before, after] = [text(args, "oldContent"), text(args, "newContent")];
    await this.withdraw(client);
    const side = (scheme: string) => vscode.Uri.file(filePath).with({ scheme, query: randomUUID() });
    const diff = { client, id, filePath, current: side(currentScheme), proposed: side(proposedScheme) };
    this.drafts.put(diff.current, before);
    this.drafts.put(diff.proposed, after);
    this.open.add(diff);
    const title = `${basename(filePath)} (proposed in ${text(args, "title").slice(0, maxTitle)})`;
    // The keyboard stays where it is, so that a key meant for another file cannot edit or accept this.
    const options = { preview: false, preserveFocus: true, viewColumn: vscode.ViewColumn.Beside };
    this.log(`Showing an edit of ${filePath}`);
    await vscode.commands.executeCommand("vscode.diff", diff.current, diff.proposed, title, options);
    if (!this.open.has(diff)) await this.close(diff); // it was withdrawn meanwhile
  }

  /**
   * Accepts a diff. A button passes its diff's uri; a command from the palette passes none, and means the active diff.
   */
  async accept(uri?: vscode.Uri) {
    const diff = uri ? this.at(uri) : this.active();
    const content = diff && documentOf(diff)?.getText();
    if (diff && content !== undefined) await this.end(diff, "ide/diffAccepted", content);
  }

  async reject(uri?: vscode.Uri) {
    const diff = uri ? this.at(uri) : this.active();
    if (diff) await this.end(diff, "ide/diffRejected");
  }

  /** Closes a client's diff with no verdict. */
  async withdraw(client: Client) {
    for (const diff of [...this.open]) if (diff.client === client) await this.end(diff);
  }

  private async end(diff: Diff, verdict?: string, content?: string) {
    if (!this.open.has(diff)) return;
    this.open.delete(diff);
    if (verdict) diff.client.notify(verdict, { id: diff.id, filePath: diff.filePath, content });
    this.log(`${verdict ?? "Withdrawn"}: ${diff.filePath}`);
    if (!verdict && diff.typedIn) await this.rescue(diff);
    await this.close(diff);
  }

  /** Moves a person's version to a tab of its own, since they did not choose to give it up. */
  private async rescue(diff: Diff) {
    const typed = documentOf(diff);
    if (!typed) return;
    const copy = await vscode.workspace.openTextDocument({ content: typed.getText(), language: typed.languageId });
    await vscode.window.showTextDocument(copy, { preview: false, preserveFocus: true });
    const name = basename(diff.filePath);
    void vscode.window.showWarningMessage(`The edit of ${name} no longer waits here. Your version is in a new tab.`);
  }

  private async close(diff: Diff) {
    await documentOf(diff)?.save(); // or closing would ask; isDirty lags behind an auto save
    await vscode.window.tabGroups.close(tabsOf(diff), true);
    setTimeout(() => {
      this.drafts.delete(diff.current);
      this.drafts.delete(diff.proposed);
    }, lingerMs).unref();
  }
}
