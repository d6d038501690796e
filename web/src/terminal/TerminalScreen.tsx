import { useEffect, useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { goUp, instead, replaceRoute } from "../base/navigation";
import { pathTo } from "../base/routes";
import { nameOfShell, offersTerminals, openTerminal, pathToShell } from "../base/terminals";
import { Screen } from "../frame/Screen";
import type { ShellArgs } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { moment } from "../ui/format";
import { useAction } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Confirm, Sheet } from "../ui/Sheet";
import { Text } from "../ui/Text";
import { PasteButton } from "./PasteButton";
import { TerminalView } from "./TerminalView";
import { useTerminal } from "./useTerminal";

export function TerminalScreen({ session, shell }: ShellArgs) {
  const daemon = useDaemon();
  const terminal = useTerminal({ session, shell });
  const [menuOpen, setMenuOpen] = useState(false);
  useEffect(() => terminal.display?.focus(), [terminal.display]);
  const view = daemon.sessions.value.get(session);
  return (
    <Screen
      title={nameOfShell(view?.shells ?? [], shell)}
      subtitle={view && <Text>{view.title || view.slug}</Text>}
      back={pathTo(daemon, "session", session)}
      actions={
        <>
          <PasteButton terminal={terminal} />
          <button type="button" class="icon-button" aria-label="Terminal menu" onClick={() => setMenuOpen(true)}>
            <Icon name="more" />
          </button>
        </>
      }
    >
      <main class="fill">
        <TerminalView terminal={terminal} session={session}>
          <NewTerminal session={session} />
        </TerminalView>
      </main>
      {menuOpen && <Menu session={session} shell={shell} onClose={() => setMenuOpen(false)} />}
    </Screen>
  );
}

function NewTerminal({ session }: { session: string }) {
  const daemon = useDaemon();
  const action = useAction();
  if (!offersTerminals(daemon)) return null;
  const open = () => action.run(() => openTerminal(daemon, session, undefined, replaceRoute));
  return (
    <>
      <Callout level="error" trouble={action.trouble} />
      <button type="button" class="button tinted" disabled={action.busy} onClick={open}>
        New terminal
      </button>
    </>
  );
}

function Menu({ session, shell, onClose }: ShellArgs & { onClose: () => void }) {
  const daemon = useDaemon();
  const [ending, setEnding] = useState(false);
  const shells = daemon.sessions.value.get(session)?.shells ?? [];
  if (ending) {
    return (
      <Confirm
        title="End this terminal?"
        action="End it"
        run={() => daemon.client.call("shell.close", { session, shell })}
        onDone={() => goUp(pathTo(daemon, "session", session))}
        onClose={onClose}
      >
        Every program in it ends too. If you only leave the screen, they go on.
      </Confirm>
    );
  }
  return (
    <Sheet title="Terminals" onClose={onClose}>
      <div class="list">
        {shells.map((other) => (
          <a
            class="row"
            href={pathToShell(daemon, session, other)}
            aria-current={other.id === shell}
            onClick={other.id === shell ? onClose : instead(replaceRoute)}
            key={other.id}
          >
            <span class="row-text">
              <span class="row-title">{nameOfShell(shells, other.id)}</span>
              <span class="meta">
                Opened by <Text>{daemon.who(other.by)}</Text> · {moment(other.since)}
              </span>
            </span>
            {other.id === shell && <Icon name="check" />}
          </a>
        ))}
      </div>
      <NewTerminal session={session} />
      {shells.some(({ id }) => id === shell) && (
        <button type="button" class="link danger" onClick={() => setEnding(true)}>
          End this terminal
        </button>
      )}
    </Sheet>
  );
}
