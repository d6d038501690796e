// The daemon's remedies are written for a terminal. Here are the same steps for a phone.
import { useContext, useState } from "preact/hooks";
import { change } from "../base/change";
import { DaemonContext } from "../base/daemons";
import { homePath, pathTo } from "../base/routes";
import { offersTerminals, openTerminal } from "../base/terminals";
import type { Daemon } from "../client/daemon";
import type { Trouble } from "../client/trouble";
import type { Step } from "../protocol.gen";
import { Fold } from "./Fold";
import { sentence } from "./format";
import { useAction } from "./hooks";
import { Text } from "./Text";

/** Takes a step, or returns the path of the screen on which a person takes it. */
type Way<T> = (daemon: Daemon, session: string) => T;

interface Wording {
  readonly words: string;
  readonly link?: readonly [label: string, path: Way<string>];
  readonly button?: readonly [label: string, run: Way<Promise<unknown>>];
}

const sessionPath: Way<string> = (daemon, session) => pathTo(daemon, "session", session);

const wordings: Record<Exclude<Step, "at_machine">, Wording> = {
  look_again: { words: "Things have changed since this was shown. Open the list again." },
  trust: { words: "Start it from its own page." },
  take_over: { words: "Take it over, or close it there." },
  doctor: { words: "A check may find the cause.", link: ["Check the machine", (daemon) => pathTo(daemon, "doctor")] },
  restore: {
    words: "Its work is safe, and can be brought back.",
    button: [
      "Restore",
      (daemon, session) => change(daemon, "session.restore", { session }, sessionPath(daemon, session)),
    ],
  },
  purge: { words: "Purging it tries again.", link: ["Open the trash", (daemon) => pathTo(daemon, "trash")] },
  open_session: { words: "Continue it there.", link: ["Open the session", sessionPath] },
  only_session: { words: "Send your prompt to that session.", link: ["Open the inbox", () => homePath] },
  stop: {
    words: "Wait for it, or stop the session.",
    button: ["Stop the session", ({ client }, session) => client.call("session.stop", { session })],
  },
  stop_another: { words: "Stop one from its menu. A message resumes it later." },
  interrupt: {
    words: "Wait for the turn to end, or interrupt it.",
    button: ["Interrupt the turn", ({ client }, session) => client.call("session.interrupt", { session })],
  },
  send_prompt: { words: "Send a message instead." },
  send_queued: { words: "Send each queued message when you want it to run." },
  cancel_queued: { words: "Cancel some of the queued messages first." },
  login: {
    words: "You can log in from here.",
    button: ["Log in", (daemon, session) => openTerminal(daemon, session, true)],
  },
  allow_host: { words: "You can allow it under “What it may reach”, in the session’s menu." },
  answer: { words: "It is a question: answer it on its card." },
  choose_setting: { words: "Choose one that “Mode and model” lists." },
  new_session: {
    words: "Choose the model when you start one.",
    link: ["New session", (daemon) => pathTo(daemon, "new")],
  },
  choose_base: { words: "Turn off “Work on that branch itself”, to start a new branch from it." },
  retry_setup: { words: "Run it again, or skip it." },
  set_check: { words: "Choose one under “More”, in the session’s changes." },
  commit: { words: "Commit first, in the session’s changes." },
  squash: { words: "Ask the agent to rebase, or merge with “Squash into one commit”." },
  choose_target: { words: "Name a branch under “Into” when you merge." },
  push: {
    words: "Push the branch, and open the pull request on its host’s site.",
    button: ["Push the branch", (daemon, session) => change(daemon, "git.push", { session })],
  },
  rewind: {
    words: "Rewind to the newest checkpoint to get back what was there.",
    link: ["Open the checkpoints", (daemon, session) => pathTo(daemon, "checkpoints", session)],
  },
};

/** For what has no advice: a problem of the machine itself, or a refusal from an older daemon. */
const namesCommand = /(: |\b(run|with|then) )rcd\b| --[a-z]/i;

export function Remedy({ trouble: { remedy, code, advice } }: { trouble: Trouble }) {
  const daemon = useContext(DaemonContext);
  const canLogIn = advice?.session && daemon && offersTerminals(daemon);
  const step = advice?.step === "login" && !canLogIn ? "at_machine" : advice?.step;
  const wording = step && step !== "at_machine" ? wordings[step] : undefined;
  if (advice?.ask && advice.session) {
    const { session, ask } = advice;
    const end: Way<Promise<unknown>> = ({ client }) => client.call("session.take_over", { session, token: ask.token });
    return <Offered words={ask.question} button={["Take over", end]} session={session} />;
  }
  if (wording) return <Offered {...wording} session={advice?.session ?? ""} />;
  if (!remedy) return null;
  const words = (
    <p class="remedy">
      <Text>{code ? sentence(remedy) : remedy}</Text>
    </p>
  );
  if (!advice && !(code && namesCommand.test(remedy))) return words;
  return (
    <Fold class="at-machine" summary="What to do at the machine">
      {words}
    </Fold>
  );
}

function Offered({ words, link, button, session }: Wording & { session: string }) {
  const daemon = useContext(DaemonContext);
  const action = useAction();
  const [done, setDone] = useState(false);
  if (done) return <p class="remedy">That is done. You can try again.</p>;
  return (
    <>
      <p class="remedy">
        <Text>{action.trouble ? sentence(action.trouble.message) : words}</Text>
      </p>
      {daemon && link && (
        <a class="link" href={link[1](daemon, session)}>
          {link[0]}
        </a>
      )}
      {daemon && button && (
        <button
          type="button"
          class="link"
          disabled={action.busy}
          onClick={() => action.run(() => button[1](daemon, session).then(() => setDone(true)))}
        >
          {button[0]}
        </button>
      )}
    </>
  );
}
