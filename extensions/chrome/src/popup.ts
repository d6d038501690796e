import type { PopupOrder, PopupView } from "./messages";

const worker = chrome.runtime.connect();
const order = (what: PopupOrder) => worker.postMessage(what);
const element = <T extends HTMLElement>(id: string) => document.getElementById(id) as T;
const tabChoice = element<HTMLSelectElement>("tab");
const sessionChoice = element<HTMLSelectElement>("session");
const active = chrome.tabs.query({ active: true, currentWindow: true });

element("share").onsubmit = (event) => {
  event.preventDefault();
  order({ share: Number(tabChoice.value), session: sessionChoice.value });
};

function offer(choice: HTMLSelectElement, options: { id: string | number; title: string }[], first?: number) {
  const chosen = choice.value || String(first);
  choice.replaceChildren(
    ...options.map(({ id, title }) => new Option(title, String(id), false, String(id) === chosen)),
  );
}

function drivenRow(id: number, text: string): HTMLElement {
  const row = document.createElement("li");
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Take back" });
  button.onclick = () => order({ release: id });
  row.append(text, button);
  return row;
}

worker.onMessage.addListener(async ({ link, stopped, sessions, tabs, trouble }: PopupView) => {
  const [current] = await active;
  const state = link.connected ? "Connected." : `Not connected. ${link.reason}`;
  element("state").textContent = stopped ? "Stopped. No agent can use this browser." : state;
  element("trouble").textContent = trouble;
  element("driven").replaceChildren(
    ...tabs.flatMap(({ id, title, session, awaits }) => {
      const driver = sessions.find((known) => known.id === session)?.title ?? session;
      const note = awaits ? `, which may not go to ${awaits} yet` : "";
      return driver ? [drivenRow(id, `${driver} drives ${title}${note}`)] : [];
    }),
  );
  const free = tabs.filter((tab) => !tab.session);
  offer(tabChoice, free, current?.id);
  offer(sessionChoice, sessions);
  element("share").hidden = stopped || !link.connected || free.length === 0 || sessions.length === 0;
  element("stop").textContent = stopped ? "Resume" : "Stop";
  element("stop").onclick = () => order({ stopped: !stopped });
});
