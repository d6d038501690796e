// The screens of a browser that has no working pairing.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Trouble } from "../client/trouble";
import { isPairingLink } from "../link";
import { Callout } from "../ui/Callout";
import { Confirm } from "../ui/Sheet";
import { Text } from "../ui/Text";
import { daemons, forgetMachine, useDaemon } from "./daemons";
import { type PairingAttempt, pairing, pairWith } from "./pairing";
import { pathTo } from "./route";

export function Splash({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <main class="splash">
      <img src="icon.svg" alt="" width="64" height="64" />
      <h1>
        <Text>{title}</Text>
      </h1>
      {children}
    </main>
  );
}

export function Welcome() {
  return (
    <Splash title="Pair with your machine">
      <p class="muted">
        Run <code>rcd pair</code> there and scan the code with this phone’s camera.
      </p>
      <PasteLink />
    </Splash>
  );
}

export function Pairing({ attempt: { url, trouble } }: { attempt: PairingAttempt }) {
  if (!trouble) {
    return (
      <Splash title="Pairing…">
        <p class="muted">Exchanging keys with your machine.</p>
      </Splash>
    );
  }
  const close = () => {
    pairing.value = null;
  };
  return (
    <Splash title="Could not pair">
      <Callout level="error" trouble={trouble} />
      {trouble.code === "unreachable" ? (
        <button type="button" class="button primary" onClick={() => pairWith(url)}>
          Try again
        </button>
      ) : (
        <PasteLink />
      )}
      {daemons.value.length > 0 && (
        <button type="button" class="button" onClick={close}>
          Go to my sessions
        </button>
      )}
    </Splash>
  );
}

export function Refused({ error }: { error: Trouble }) {
  const daemon = useDaemon();
  const [forgetting, setForgetting] = useState(false);
  const unsent = daemon.outbox.entries.value.filter(({ state }) => state !== "delivered").length;
  return (
    <Splash title={`No access to ${daemon.name.value}`}>
      <Callout level="error" trouble={error} />
      <PasteLink />
      {daemons.value
        .filter((other) => other !== daemon)
        .map((other) => (
          <a class="button" href={pathTo(other)} key={other}>
            <Text>{`Go to ${other.name.value}`}</Text>
          </a>
        ))}
      <button type="button" class="button quiet" onClick={() => setForgetting(true)}>
        Forget this machine
      </button>
      {forgetting && (
        <Confirm
          title="Forget this machine?"
          action="Forget"
          run={async () => forgetMachine(daemon.paired.id)}
          onClose={() => setForgetting(false)}
        >
          This deletes this browser’s key and drafts{unsent > 0 && `, and ${unsent} unsent`}.
        </Confirm>
      )}
    </Splash>
  );
}

const notALink: Trouble = { message: "That is not a pairing link.", remedy: "Get one with: rcd pair --url" };

function PasteLink() {
  const [link, setLink] = useState("");
  const [wrong, setWrong] = useState(false);
  const submit = (event: Event) => {
    event.preventDefault();
    if (isPairingLink(link)) void pairWith(link.trim());
    else setWrong(true);
  };
  return (
    <form class="stack" onSubmit={submit}>
      <div class="joined">
        <input
          type="text"
          aria-label="Pairing link"
          placeholder="Or paste a pairing link"
          autocomplete="off"
          autocapitalize="off"
          value={link}
          onInput={(event) => setLink(event.currentTarget.value)}
        />
        <button type="submit" class="button" disabled={!link}>
          Pair
        </button>
      </div>
      {wrong && <Callout level="error" trouble={notALink} />}
    </form>
  );
}
