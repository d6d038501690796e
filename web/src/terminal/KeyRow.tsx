import { useEffect, useRef } from "preact/hooks";
import type { Terminal } from "./useTerminal";

const arrows = { Left: "←", Down: "↓", Up: "↑", Right: "→" };
const others = ["⇧Tab", "|", "/", "-", "~", "`", "\\", "Home", "End", "PgUp", "PgDn"];
const repeatAfterMs = 400;
const repeatEveryMs = 70;

/** A button that took the focus would close the on-screen keyboard. */
export const keepFocus = (event: Event) => event.preventDefault();

/** The keys that a phone's keyboard lacks or hides. */
export function KeyRow({ terminal: { display, controlHeld } }: { terminal: Terminal }) {
  const key = (name: string) => (
    <button type="button" key={name} onClick={() => display?.press(name)}>
      {name}
    </button>
  );
  return (
    <div class="keys" role="toolbar" aria-label="Keys" onMouseDown={keepFocus}>
      {key("Esc")}
      {key("Tab")}
      <button type="button" aria-pressed={controlHeld} onClick={() => display?.holdControl(!controlHeld)}>
        Ctrl
      </button>
      {Object.entries(arrows).map(([name, sign]) => (
        <Arrow name={name} sign={sign} press={() => display?.press(name)} key={name} />
      ))}
      {others.map(key)}
    </div>
  );
}

/** Repeats while it is held. */
function Arrow({ name, sign, press }: { name: string; sign: string; press: () => void }) {
  const held = useRef<{ timer?: ReturnType<typeof setTimeout>; repeated?: boolean }>({}).current;
  const release = () => clearTimeout(held.timer);
  const repeat = () => {
    held.repeated = true;
    held.timer = setTimeout(repeat, repeatEveryMs);
    press();
  };
  const hold = () => {
    release();
    held.repeated = false;
    held.timer = setTimeout(repeat, repeatAfterMs);
  };
  const click = ({ detail }: MouseEvent) => {
    if (!held.repeated || detail === 0) press();
  };
  useEffect(() => release, []);
  return (
    <button
      type="button"
      aria-label={name}
      onClick={click}
      onPointerDown={hold}
      onPointerUp={release}
      onPointerLeave={release}
      onPointerCancel={release}
      onContextMenu={keepFocus}
    >
      {sign}
    </button>
  );
}
