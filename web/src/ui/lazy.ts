import { signal } from "@preact/signals";

/** A part of the app that is fetched when it is first read. It is undefined until it has come. */
export function lazy<T>(fetch: () => Promise<T>): () => T | undefined {
  const module = signal<T | undefined>(undefined);
  let fetching = false;
  const start = async () => {
    fetching = true;
    try {
      module.value = await fetch();
    } catch {
      fetching = false; // whoever reads it next tries again
    }
  };
  return () => {
    if (!fetching) void start();
    return module.value;
  };
}
