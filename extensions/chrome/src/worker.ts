import { answer } from "./calls";
import { isWeb } from "./consent";
import { keepLinked } from "./link";
import type { LinkState, PopupOrder, PopupView, Session } from "./messages";
import { Tab } from "./tab";
import { Tabs } from "./tabs";

let link: LinkState = { connected: false, reason: "Starting." };
let sessions: Session[] = [];
let stopped = false;
let trouble = "";
const popups = new Set<chrome.Port>();
const tabs = new Tabs(show);

async function show() {
  if (popups.size === 0) return;
  const pages = (await chrome.debugger.getTargets()).flatMap(({ tabId: id, title, url }) => {
    const tab = tabs.driven.get(id ?? 0);
    return id && (tab || isWeb(url)) ? [{ id, title, session: tab?.session, awaits: tab?.gate.held?.origin }] : [];
  });
  const view: PopupView = { link, stopped, sessions, tabs: pages, trouble };
  for (const popup of popups) popup.postMessage(view);
}

async function obey(order: PopupOrder) {
  if ("share" in order) await tabs.adopt(new Tab(order.share, order.session, true));
  if ("release" in order) await tabs.release(order.release);
  if ("stopped" in order) {
    stopped = order.stopped;
    await Promise.all([...tabs.driven.keys()].map((id) => tabs.release(id)));
  }
}

chrome.runtime.onConnect.addListener((popup) => {
  popups.add(popup);
  popup.onDisconnect.addListener(() => popups.delete(popup));
  popup.onMessage.addListener(async (order: PopupOrder) => {
    trouble = await obey(order).then(
      () => "",
      (error: Error) => error.message,
    );
    await show();
  });
  void show();
});

// Chrome starts the worker with the browser only if it listens for that.
chrome.runtime.onStartup.addListener(() => {});

keepLinked((message, reply) => {
  if (message.call)
    return void answer(tabs, message.call, () => stopped)
      .then(reply)
      .then(show);
  link = message.link ?? link;
  if (message.sessions) {
    sessions = message.sessions;
    for (const tab of tabs.driven.values()) {
      if (!sessions.some(({ id }) => id === tab.session)) void tabs.close(tab);
    }
  }
  void show();
});
