// Shows one machine's notifications. A browser keeps one subscription for each worker, and a subscription
// answers to one machine's key, so each machine registers this script under a scope of its own: push/MACHINE/.
import type { Notification as Note } from "../protocol.gen";

declare const self: ServiceWorkerGlobalScope;

const app = new URL("../../", self.registration.scope).href;
const machine = self.registration.scope.split("/").at(-2);

self.addEventListener("install", () => void self.skipWaiting());
self.addEventListener("push", (event) => event.waitUntil(show(event.data?.json())));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data));
});

/** Browsers end a subscription whose pushes show nothing, so even a settled matter is shown, in silence. */
async function show({ event, kind, tag, title, body, session, approval }: Note): Promise<void> {
  const { registration } = self;
  const [earlier] = await registration.getNotifications({ tag });
  const settled = event === "settled";
  const alert = kind === "alert";
  const sessionPlace = session ? [machine, "session", session, approval ?? ""] : [];
  const otherPlace = tag.startsWith("schedule") ? [machine, "schedules"] : sessionPlace;
  const place = alert ? [machine, "alerts"] : otherPlace;
  const options = {
    body,
    tag,
    silent: settled,
    renotify: !settled,
    requireInteraction: (alert || Boolean(approval)) && !settled,
    icon: `${app}icon192.png`,
    data: `#/${place.join("/")}`,
  };
  await registration.showNotification(title, options);
  const shown = await registration.getNotifications({ tag });
  // How an approval ended is worth a glance, but only to someone who may have seen it asked.
  const keepLast = !settled || (approval && earlier);
  // Safari does not replace by tag, so there may be several.
  for (const notification of keepLast ? shown.slice(0, -1) : shown) notification.close();
}

async function open(path: string): Promise<void> {
  const windows = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const page = windows.find(({ url }) => url.replace(/(index\.html)?([?#].*)?$/, "") === app);
  page?.postMessage({ open: path });
  await (page ? page.focus() : self.clients.openWindow(app + path));
}
