import { effect } from "@preact/signals";
import { render } from "preact";
import { App, sideScreens } from "./app/App";
import { connectAll, daemons, rememberAll, storageChanged } from "./app/daemons";
import { pairWith } from "./app/pairing";
import { readRoute } from "./app/route";
import { runShortcut } from "./app/shortcuts";
import { keepUpdated } from "./app/update";
import { watchViewport } from "./app/viewport";
import { isPairingLink } from "./link";
import { reportLooking } from "./notify/looking";
import { keepNotified } from "./notify/upkeep";
import { richText } from "./transcript/Markdown";

function openAddress(): void {
  if (isPairingLink(location.href)) void pairWith(location.href);
  else readRoute();
}

addEventListener("hashchange", openAddress);
addEventListener("storage", storageChanged);
addEventListener("pagehide", rememberAll);
document.addEventListener("visibilitychange", rememberAll);
addEventListener("keydown", runShortcut);
watchViewport();
connectAll();
openAddress();
keepUpdated();
keepNotified();
reportLooking();
// Fetched a moment after the inbox works, so that neither it nor the next screen waits for these.
effect(() => {
  if (daemons.value.some(({ live }) => live.value)) setTimeout(() => [richText(), sideScreens()], 500);
});
render(<App />, document.getElementById("app") ?? document.body);
