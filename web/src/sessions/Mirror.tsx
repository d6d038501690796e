import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { type LocalAddress, localAddressesIn } from "../content/local";
import { bytesOf, Drawn } from "../content/Picture";
import type { Page, Tap } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { TextField } from "../ui/fields";
import { sentence } from "../ui/format";
import { useFetching } from "../ui/hooks";
import { Text } from "../ui/Text";

interface Props {
  session: string;
  first: LocalAddress;
  /** Why this is not the real page. */
  whyNot: string;
}

/** A page as the machine's headless browser pictures it. */
export function Mirror({ session, first, whyNot }: Props) {
  const { client, sessions } = useDaemon();
  const scroller = useRef<HTMLDivElement>(null);
  const [page, setPage] = useState<Page>();
  const [typed, setTyped] = useState<string>();
  const fetching = useFetching();
  const here = page ?? first;
  const show = ({ port, path }: LocalAddress, tap?: Tap) =>
    fetching.run(async () => {
      const { clientWidth: width = 0, clientHeight: height = 0 } = scroller.current ?? {};
      const next = await client.call("page.show", { session, port, path, tap, width, height });
      if (next.path !== here.path) scroller.current?.scrollTo(0, 0);
      if (!tap) setTyped((now) => (now === typed ? undefined : now)); // more may have been typed meanwhile
      setPage(next);
    });
  useEffect(() => void show(first), []);

  const submit = (event: Event) => {
    event.preventDefault();
    void show(typed === undefined ? here : addressOf(typed.trim(), here.port));
  };
  const forward = `rcd forward ${sessions.value.get(session)?.slug ?? session} ${here.port}`;
  return (
    <main class="fill">
      <form class="mirror-bar" onSubmit={submit}>
        <TextField label="Path" code value={typed ?? here.path} onChange={setTyped} />
        <button type="submit" class="button" disabled={fetching.busy} aria-busy={fetching.busy}>
          {typed === undefined ? "Reload" : "Go"}
        </button>
      </form>
      <div class="banners">
        <Callout level="error" trouble={fetching.trouble} />
        {!fetching.trouble && page?.notes && <Callout level="info" trouble={{ message: page.notes.join(" ") }} />}
      </div>
      <div class="scroll" tabIndex={0} ref={scroller}>
        <p class="meta mirror-why">
          This is a picture from a browser on the machine, and it takes taps. <Text>{sentence(whyNot)}</Text> To get the
          real page on a computer, run <code>{forward}</code> with <code class="unbroken">--machine</code> there.
        </p>
        {page && <Pictured page={page} busy={fetching.busy} onTap={(tap) => show(here, tap)} />}
        {!page && fetching.busy && (
          <p class="meta mirror-why" role="status">
            Loading the page…
          </p>
        )}
      </div>
    </main>
  );
}

function Pictured({ page, busy, onTap }: { page: Page; busy: boolean; onTap: (tap: Tap) => void }) {
  const image = useMemo(() => new Blob([bytesOf(page.jpeg)]), [page]);
  const tap = (event: MouseEvent) => {
    const box = (event.currentTarget as Element).getBoundingClientRect();
    const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    if (event.detail > 0) onTap({ picture: page.id, x, y }); // a key names no place
  };
  return (
    <button type="button" class="mirror" aria-label="The page" aria-busy={busy} onClick={tap}>
      <Drawn image={image} name="The picture" side={Infinity} />
    </button>
  );
}

/** Reads a path, with or without its slash, or a whole address that was pasted. */
function addressOf(typed: string, port: number): LocalAddress {
  const [whole] = localAddressesIn(typed);
  return whole?.start === 0 ? whole : { port, path: typed.startsWith("/") ? typed : `/${typed}` };
}
