import { useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { replaceRoute } from "../base/navigation";
import { pathTo } from "../base/routes";
import type { NewSessionArgs, ScheduleList } from "../protocol.gen";
import { Pending } from "../ui/Empty";
import { Checkbox, Select } from "../ui/fields";
import { useQuery } from "../ui/hooks";
import { FormSheet, Sheet } from "../ui/Sheet";
import { clockAt, dayNames, type Picked, type Repeat, timing } from "./rhythm";

interface LaterProps {
  /** What New session would start now. */
  args: NewSessionArgs;
  disabled: boolean;
  /** Empties New session, once the machine has the schedule. */
  onAdded(): void;
}

/** The button of New session that makes a schedule of it. */
export function StartLater(props: LaterProps) {
  const [open, setOpen] = useState(false);
  if (!useDaemon().client.can("schedule.add") || props.args.rivals?.length) return null;
  return (
    <>
      <button type="button" class="button" disabled={props.disabled} onClick={() => setOpen(true)}>
        Start later
      </button>
      {open && <LaterSheet {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

type SheetProps = LaterProps & { onClose(): void };

function LaterSheet(props: SheetProps) {
  const { client } = useDaemon();
  const list = useQuery(() => client.call("schedule.list", {}), []);
  if (list.value) return <When {...props} clock={list.value} />;
  return (
    <Sheet title="Start later" onClose={props.onClose}>
      <Pending query={list} />
    </Sheet>
  );
}

const repeats: { value: Repeat; label: string }[] = [
  { value: "once", label: "Once" },
  { value: "hourly", label: "Every hour" },
  { value: "daily", label: "Every day" },
  { value: "weekdays", label: "Weekdays" },
  { value: "weekly", label: "Some days of the week" },
  { value: "monthly", label: "Every month" },
];

/** Every month has these. */
const daysOfMonth = Array.from({ length: 28 }, (_, i) => ({ value: String(i + 1), label: String(i + 1) }));
const week = [1, 2, 3, 4, 5, 6, 0];
const hour = 3_600_000;

function When({ args, onAdded, onClose, clock }: SheetProps & { clock: ScheduleList }) {
  const daemon = useDaemon();
  const [picked, setPicked] = useState<Picked>(() => {
    const { date, time } = clockAt(daemon.now() + hour, clock.offset);
    return { repeat: "once", date, time: `${time.slice(0, 2)}:00`, days: [], dayOfMonth: 1 };
  });
  const pick = (part: Partial<Picked>) => setPicked({ ...picked, ...part });
  const pickDay = (day: number, on: boolean) =>
    pick({ days: on ? [...picked.days, day] : picked.days.filter((other) => other !== day) });
  const when = timing(picked);
  const add = async () => {
    await daemon.client.call("schedule.add", { ...when, new: { ...args, editor: false } });
    onAdded();
  };
  const showAll = () => {
    onClose();
    replaceRoute(pathTo(daemon, "schedules"));
  };
  const { repeat } = picked;
  return (
    <FormSheet title="Start later" action="Add schedule" disabled={!when} run={add} onDone={showAll} onClose={onClose}>
      <div class="list">
        <Select label="Repeat" value={repeat} options={repeats} onChange={(to) => pick({ repeat: to as Repeat })} />
        {repeat === "once" && (
          <Picker label="Date" type="date" value={picked.date} onChange={(date) => pick({ date })} />
        )}
        {repeat === "monthly" && (
          <Select
            label="Day"
            value={String(picked.dayOfMonth)}
            options={daysOfMonth}
            onChange={(day) => pick({ dayOfMonth: Number(day) })}
          />
        )}
        {repeat !== "hourly" && (
          <Picker label="Time" type="time" value={picked.time} onChange={(time) => pick({ time })} />
        )}
        {repeat === "weekly" &&
          week.map((day) => (
            <Checkbox
              key={day}
              label={dayNames[day] ?? ""}
              checked={picked.days.includes(day)}
              onChange={(on) => pickDay(day, on)}
            />
          ))}
      </div>
      <p class="meta hint">
        On the machine’s clock, where it is {clockAt(daemon.now(), clock.offset).time} {clock.zone}. Each run is a new
        session.
      </p>
    </FormSheet>
  );
}

interface PickerProps {
  label: string;
  type: "date" | "time";
  value: string;
  onChange(value: string): void;
}

function Picker({ label, type, value, onChange }: PickerProps) {
  return (
    <label class="field">
      <span>{label}</span>
      <input class="picker" type={type} value={value} onInput={(event) => onChange(event.currentTarget.value)} />
    </label>
  );
}
