import { render } from "preact";
import { App } from "./app/App";
import { connectAll, storageChanged } from "./app/daemons";
import { pairWith } from "./app/pairing";
import { readRoute } from "./app/route";
import { isPairingLink } from "./link";

function openAddress(): void {
  if (isPairingLink(location.href)) void pairWith(location.href);
  else readRoute();
}

addEventListener("hashchange", openAddress);
addEventListener("storage", storageChanged);
connectAll();
openAddress();
render(<App />, document.getElementById("app") ?? document.body);
