import { useState } from "preact/hooks";
import { daemons } from "../base/daemons";
import { homePath, installPath, pathTo } from "../base/routes";
import type { Daemon } from "../client/daemon";
import { Screen } from "../frame/Screen";
import { iosPlace } from "../link";
import { Icon } from "../ui/Icon";
import { Text } from "../ui/Text";
import { AddMachine } from "./AddMachine";
import { ForgetMachine } from "./ForgetMachine";
import { LinkLabel } from "./LinkLabel";
import { RenameSheet } from "./RenameSheet";

/** The pages that each machine has. */
const pages = [
  ["notifications", "Notifications"],
  ["schedules", "Schedules"],
  ["rules", "Always allowed"],
  ["alerts", "Done at the machine"],
  ["devices", "Devices"],
  ["trash", "Trash and disk"],
  ["doctor", "Checks"],
] as const;

export function MachinesScreen() {
  return (
    <Screen title="Machines" back={homePath}>
      <main class="scroll">
        <div class="column">
          {daemons.value.map((daemon) => (
            <MachineRows daemon={daemon} key={daemon} />
          ))}
          {iosPlace() === "tab" && (
            <div class="list">
              <a class="row" href={installPath()}>
                <span class="row-text">Add to Home Screen</span>
                <Icon name="forward" />
              </a>
            </div>
          )}
          <section class="group stack">
            <h2>Add a machine</h2>
            <p class="meta hint">
              Run <code>rcd pair</code> there.
            </p>
            <AddMachine />
          </section>
        </div>
      </main>
    </Screen>
  );
}

function MachineRows({ daemon }: { daemon: Daemon }) {
  const [renaming, setRenaming] = useState(false);
  const name = daemon.name.value;
  return (
    <section class="group">
      <h2>
        <Text>{name}</Text>
        <span class="meta">
          <LinkLabel of={[daemon]} />
        </span>
      </h2>
      <div class="list">
        {pages.map(([page, title]) => (
          <a class="row" href={pathTo(daemon, page)} key={page}>
            <span class="row-text">{title}</span>
            <Icon name="forward" />
          </a>
        ))}
        {daemon.client.can("machine.rename") && (
          <button type="button" class="row" aria-label={`Rename ${name}`} onClick={() => setRenaming(true)}>
            Rename
          </button>
        )}
        <ForgetMachine daemon={daemon} class="row danger" />
      </div>
      <p class="meta hint clip">
        <Text>{`Through ${daemon.paired.relay}`}</Text>
      </p>
      {renaming && (
        <RenameSheet
          title={`Rename ${name}`}
          name={daemon.ownName.value}
          rename={(typed) => daemon.client.call("machine.rename", { name: typed })}
          onClose={() => setRenaming(false)}
        />
      )}
    </section>
  );
}
