import { useDaemon } from "../base/daemons";
import { TextArea } from "../ui/fields";
import { FormSheet } from "../ui/Sheet";
import { useTyped } from "../ui/useTyped";

/** Gives the workspace a check of the person's own, and runs it on this session's files. */
export function CheckSheet({ session, onClose }: { session: string; onClose(): void }) {
  const daemon = useDaemon();
  const known = daemon.sessions.value.get(session);
  const [typed, setTyped] = useTyped<string | null>(daemon.key(`check/${known?.workspace}`), null);
  const current = known?.check?.command ?? "";
  const command = (typed ?? current).trim();
  const save = async () => {
    await daemon.client.call("check.set", { session, command });
    if (command) await daemon.client.call("check.start", { session });
    setTyped(null);
  };
  return (
    <FormSheet
      title="Which command checks this project?"
      action={command || !current ? "Save and run" : "Remove the check"}
      disabled={!command && !current}
      run={save}
      onClose={onClose}
    >
      <TextArea
        focused
        code
        rows={2}
        label="Check"
        placeholder="make test"
        value={typed ?? current}
        onChange={setTyped}
      />
      <p class="meta">
        It will run after each turn and before each merge in this workspace, unasked, on code that agents write. It is
        kept on the machine, outside the repository.
      </p>
    </FormSheet>
  );
}
