import * as vscode from "vscode";
import { Context, diagnostics, mention } from "./context";
import { Diffs } from "./diffs";
import { announce } from "./lock";
import { type Client, Server, type Tool, text } from "./server";
import { Sessions } from "./sessions";

export async function activate({ subscriptions, environmentVariableCollection }: vscode.ExtensionContext) {
  const output = vscode.window.createOutputChannel("rcd", { log: true });
  const log = (line: string) => output.info(line);
  const diffs = new Diffs(log);
  const sessions = new Sessions();
  const sendContext = (client: Client) => client.notify("ide/contextUpdate", context.snapshot());
  const server = new Server({
    tools: tools(diffs, sessions),
    log,
    joined(client) {
      log("A daemon has connected");
      sendContext(client);
    },
    left(client) {
      log("A daemon has left");
      sessions.forget(client);
      void diffs.withdraw(client);
    },
  });
  const context = new Context(() => server.listening.forEach(sendContext));
  subscriptions.push(server, context, diffs, sessions, output);

  const commands: Record<string, (uri?: vscode.Uri) => unknown> = {
    accept: (uri) => diffs.accept(uri),
    reject: (uri) => diffs.reject(uri),
    new: () => sessions.start(),
    attach: () => sessions.attach(),
    openWorktree: () => sessions.openWorktree(),
    showLog: () => output.show(),
    mention() {
      sessions.connected();
      const params = mention();
      for (const client of server.listening) client.notify("at_mentioned", params);
      vscode.window.setStatusBarMessage("It goes with your next prompt in rcd.", 3000);
    },
  };
  for (const [name, run] of Object.entries(commands)) {
    subscriptions.push(vscode.commands.registerCommand(`rcd.${name}`, run));
  }

  await server.start();
  subscriptions.push(announce(server.port, server.token));
  environmentVariableCollection.persistent = false;
  environmentVariableCollection.replace("RCD_IDE_PORT", String(server.port));
  log(`Listening on 127.0.0.1:${server.port}`);
}

function tools(diffs: Diffs, sessions: Sessions): Record<string, Tool> {
  const action = (description: string, run: (...call: Parameters<Tool["run"]>) => unknown): Tool => ({
    description,
    run: async (args, client) => void (await run(args, client)),
  });
  return {
    openDiff: action("Show a proposed edit. The verdict follows.", (args, client) => diffs.show(args, client)),
    closeDiff: action("Close this client's diff, with no verdict.", (_, client) => diffs.withdraw(client)),
    showSessions: action("List a daemon's sessions.", (args, client) => sessions.update(args, client)),
    openFile: action("Open a file.", (args) => vscode.window.showTextDocument(vscode.Uri.file(text(args, "filePath")))),
    getDiagnostics: { description: "List the problems in every file.", run: () => JSON.stringify(diagnostics()) },
  };
}
