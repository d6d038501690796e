const paths = {
  back: "M15 5l-7 7 7 7",
  forward: "M9 5l7 7-7 7",
  down: "M12 5v14M6 13l6 6 6-6",
  send: "M12 19V5M6 11l6-6 6 6",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 12.5l4.5 4.5L19 7.5",
  more: "M4.5 12h1M11.5 12h1M18.5 12h1",
  stop: "M8 8h8v8H8z",
  clock: "M12 7v5l3 2M12 3a9 9 0 100 18 9 9 0 000-18z",
  alert: "M12 8v5M12 16.5v.1M12 3a9 9 0 100 18 9 9 0 000-18z",
  thought: "M9.5 20h5M9 16.5c0-2-3-3.5-3-7a6 6 0 0112 0c0 3.5-3 5-3 7z",
  machine: "M5 16V7a2 2 0 012-2h10a2 2 0 012 2v9zM2.5 19.5h19",
  scan: "M4 8V6a2 2 0 012-2h2M16 4h2a2 2 0 012 2v2M20 16v2a2 2 0 01-2 2h-2M8 20H6a2 2 0 01-2-2v-2M7 12h10",
  copy: "M9 9h10v11H9zM5 15V4h10",
  attach: "M19 12l-6.5 6.5a4.5 4.5 0 01-6.4-6.4l7-7a3 3 0 014.3 4.3l-7 7a1.4 1.4 0 01-2-2L14.5 8.3",
  bell: "M10 20h4M5 17h14l-1.5-2.5V10a5.5 5.5 0 00-11 0v4.5z",
  changes: "M12 4v10M7 9h10M7 19h10",
  refresh: "M19 12a7 7 0 11-2.5-5.4M17.5 3v4.2h-4.2",
  trash: "M5 7h14M10 4h4M7 7l1 13h8l1-13",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
