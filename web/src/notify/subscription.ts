// This browser's Web Push subscription to one machine.
import type { Daemon } from "../client/daemon";
import { Refusal } from "../client/trouble";
import type { PushChoices } from "../protocol.gen";
import { load, remove, save } from "../storage";

const scopes = new URL("push/", location.href).href;
const scopeOf = (daemon: Daemon) => `${scopes}${daemon.paired.id}/`;

/** What this browser asked for. It outlasts a subscription that the push service has ended. */
export const chosen = (daemon: Daemon) => load<PushChoices>(daemon.key("notifications"));

export const pushExists = () => "serviceWorker" in navigator && "PushManager" in window && "Notification" in window;

export async function subscribe(daemon: Daemon, choices: PushChoices): Promise<void> {
  const state = await daemon.client.call("push.get", {});
  const { pushManager } = await activated(
    await navigator.serviceWorker.register("push.js", { scope: scopeOf(daemon) }),
  );
  // The machine drops a subscription when the push service says that it is dead. The browser may not know.
  if (!state.choices) await (await pushManager.getSubscription())?.unsubscribe();
  const subscription = await pushManager
    .subscribe({ userVisibleOnly: true, applicationServerKey: state.public_key })
    .catch((error: Error) => {
      throw new Refusal({
        message: `This browser could not subscribe: ${error.message}`,
        remedy: "Check that it may use its push service, and try again.",
      });
    });
  const { endpoint = "", keys: { p256dh = "", auth = "" } = {} } = subscription.toJSON();
  await daemon.client.call("push.set", { endpoint, p256dh, auth, choices });
  save(daemon.key("notifications"), choices);
}

export async function unsubscribe(daemon: Daemon): Promise<void> {
  await daemon.client.call("push.stop", {});
  remove(daemon.key("notifications"));
  await (await registrationOf(daemon))?.unregister();
}

export async function registrationOf(daemon: Daemon): Promise<ServiceWorkerRegistration | undefined> {
  return (await navigator.serviceWorker.getRegistrations()).find(({ scope }) => scope === scopeOf(daemon));
}

/** Ends the subscriptions to machines that this browser has forgotten. */
export async function unsubscribeAllBut(kept: readonly Daemon[]): Promise<void> {
  for (const registration of await navigator.serviceWorker.getRegistrations()) {
    const { scope } = registration;
    if (scope.startsWith(scopes) && !kept.map(scopeOf).includes(scope)) await registration.unregister();
  }
}

function activated(registration: ServiceWorkerRegistration): Promise<ServiceWorkerRegistration> {
  return new Promise((resolve, reject) => {
    const worker = registration.installing ?? registration.waiting;
    if (registration.active || !worker) return resolve(registration);
    worker.addEventListener("statechange", () => {
      if (registration.active) resolve(registration);
      else if (worker.state === "redundant") reject(new Error("The app's notification worker did not start."));
    });
  });
}
