/** The few parts of Chrome's extension API that rcd uses. */
declare namespace chrome {
  interface Event<Args extends unknown[]> {
    addListener(listener: (...args: Args) => void): void;
  }
  interface Port {
    postMessage(message: unknown): void;
    onMessage: Event<[message: never]>;
    onDisconnect: Event<[]>;
  }
  interface Debuggee {
    tabId?: number;
  }
  interface Target extends Debuggee {
    title: string;
    url: string;
  }
  interface Frame {
    parentFrameId: number;
    url: string;
    errorOccurred: boolean;
  }
}

interface Chrome {
  runtime: {
    lastError?: { message?: string };
    connect(): chrome.Port;
    connectNative(host: string): chrome.Port;
    onConnect: chrome.Event<[port: chrome.Port]>;
    onStartup: chrome.Event<[]>;
  };
  debugger: {
    attach(target: chrome.Debuggee, version: string): Promise<void>;
    detach(target: chrome.Debuggee): Promise<void>;
    getTargets(): Promise<chrome.Target[]>;
    sendCommand(target: chrome.Debuggee, method: string, params?: object): Promise<unknown>;
    onEvent: chrome.Event<[source: chrome.Debuggee, method: string, params: unknown]>;
    onDetach: chrome.Event<[source: chrome.Debuggee]>;
  };
  tabs: {
    create(properties: { url: string; active: boolean }): Promise<{ id: number }>;
    query(filter: { active: boolean; currentWindow: boolean }): Promise<{ id: number }[]>;
    remove(id: number): Promise<void>;
  };
  webNavigation: { getAllFrames(filter: { tabId: number }): Promise<chrome.Frame[] | null> };
}

declare const chrome: Chrome;
