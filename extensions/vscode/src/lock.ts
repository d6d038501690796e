import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import * as vscode from "vscode";

/** Keeps the lock file, by which rcd finds this window, up to date. */
export function announce(port: number, authToken: string): vscode.Disposable {
  const dir = join(homedir(), ".rcd", "ide");
  const path = join(dir, `${port}.lock`);
  const write = () => {
    const folders = (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === "file");
    const workspacePath = JSON.stringify(folders.map(({ uri }) => uri.fsPath));
    const lock = { port, authToken, workspacePath, ppid: process.ppid, ideName: vscode.env.appName };
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    rmSync(`${path}.new`, { force: true });
    writeFileSync(`${path}.new`, JSON.stringify(lock), { mode: 0o600, flag: "wx" });
    renameSync(`${path}.new`, path);
  };
  write();
  return vscode.Disposable.from(vscode.workspace.onDidChangeWorkspaceFolders(write), {
    dispose: () => rmSync(path, { force: true }),
  });
}
