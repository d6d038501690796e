// What the user is looking at. An untrusted workspace tells nothing.
import * as vscode from "vscode";

const maxFiles = 10;
/** One more than rcd takes, so that it can say that the text was cut. */
const maxSelection = (16 << 10) + 1;
const settleMs = 50;

const span = ({ start, end }: vscode.Range) => ({
  start: { line: start.line, character: start.character },
  end: { line: end.line, character: end.character },
});

const selected = ({ document, selection }: vscode.TextEditor) => document.getText(selection).slice(0, maxSelection);

export class Context {
  /** Newest first. */
  private files: { path: string; timestamp: number }[] = [];
  /** The last editor of a file. It stays while the user types a prompt elsewhere. */
  private editor?: vscode.TextEditor;
  private timer?: NodeJS.Timeout;
  private readonly subscriptions = vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(() => this.follow()),
    vscode.window.onDidChangeTextEditorSelection(() => this.follow()),
    vscode.window.tabGroups.onDidChangeTabs(() => this.follow()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => this.follow()),
  );

  constructor(private readonly changed: () => void) {
    this.follow();
  }

  dispose() {
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }

  private follow() {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.uri.scheme === "file") {
      const path = editor.document.uri.fsPath;
      this.editor = editor;
      if (this.files[0]?.path !== path) {
        const others = this.files.filter((file) => file.path !== path);
        this.files = [{ path, timestamp: Date.now() }, ...others].slice(0, maxFiles);
      }
    }
    clearTimeout(this.timer);
    this.timer = setTimeout(this.changed, settleMs);
  }

  /** The parameters of ide/contextUpdate. */
  snapshot() {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const open = tabs.map(({ input }) => {
      if (input instanceof vscode.TabInputTextDiff) return input.modified.scheme === "file" && input.modified.fsPath;
      return input instanceof vscode.TabInputText && input.uri.fsPath;
    });
    const { editor } = this;
    const { isTrusted } = vscode.workspace;
    const files = this.files.filter(({ path }) => isTrusted && open.includes(path));
    const openFiles = files.map((file) => {
      if (editor?.document.uri.fsPath !== file.path) return file;
      const { selection } = editor;
      const cursor = { line: selection.active.line + 1, character: selection.active.character + 1 };
      return { ...file, isActive: true, cursor, selection: span(selection), selectedText: selected(editor) };
    });
    return { workspaceState: { isTrusted, openFiles } };
  }
}

/** The parameters of at_mentioned: the selected lines, or else the whole file. */
export function mention() {
  const editor = vscode.window.activeTextEditor;
  if (!vscode.workspace.isTrusted) throw new Error("This workspace is not trusted, so nothing is sent.");
  if (editor?.document.uri.scheme !== "file") throw new Error("Open a saved file first.");
  const filePath = editor.document.uri.fsPath;
  const { start, end, isEmpty } = editor.selection;
  const lineEnd = end.character === 0 ? end.line - 1 : end.line;
  return isEmpty ? { filePath } : { filePath, lineStart: start.line, lineEnd, text: selected(editor) };
}

export function diagnostics() {
  if (!vscode.workspace.isTrusted) throw new Error("the workspace is not trusted");
  const limit = 500; // of files, and of the problems in each
  const files = vscode.languages.getDiagnostics().filter(([uri, found]) => uri.scheme === "file" && found.length > 0);
  return files.slice(0, limit).map(([uri, found]) => ({
    uri: uri.toString(),
    diagnostics: found.slice(0, limit).map(({ message, severity, source, range }) => ({
      message,
      source,
      severity: vscode.DiagnosticSeverity[severity],
      range: span(range),
    })),
  }));
}
