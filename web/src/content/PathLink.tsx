// Turns the paths in a text into links to the session's files, and addresses on localhost into links to its servers.
// A path that leads to no file stays text.
import { computed } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { revision } from "../base/change";
import { useDaemon } from "../base/daemons";
import { pathTo } from "../base/routes";
import type { Daemon } from "../client/daemon";
import type { LinkPaths } from "../ui/Text";
import { joinAddresses, type LocalAddress, localAddressesIn } from "./local";
import { type Mention, mayBeOnePath, mentionOf, mentionsIn } from "./mentions";
import { Resolver } from "./resolver";
import { serverLink } from "./serverLink";

export interface PathLinker extends LinkPaths {
  /** Draws a link whose words are not its path. */
  labelled(mention: Mention, label: string): ComponentChildren;
  /** The address and the handler of a link to one of the session's servers. */
  toServer(address: LocalAddress): ReturnType<typeof serverLink>;
}

export function linksFiles(link: LinkPaths): link is PathLinker {
  return "labelled" in link;
}

/** The address that a mention leads to, if any. It reads signals, so its caller is drawn again when that changes. */
type AddressOf = (mention: Mention) => string | undefined;

/** One session is on the screen at a time, and all of its rows share what is known of it. */
let latest: { daemon: Daemon; session: string; addressOf: AddressOf } | undefined;

/** With a folder, as for a document that lies in it, a relative path starts there. */
export function usePathLinks(session: string, folder?: string): PathLinker {
  const daemon = useDaemon();
  return useMemo(() => {
    if (latest?.daemon !== daemon || latest.session !== session) {
      latest = { daemon, session, addressOf: addresses(daemon, session) };
    }
    const { addressOf: plain } = latest;
    const addressOf: AddressOf = (mention) =>
      (folder && mention.name && plain({ ...mention, name: `${folder}/${mention.name}` })) || plain(mention);
    const linkFiles = (text: string, line?: number) =>
      // Coloured code comes in thousands of short runs, which would each cost a component.
      /[./:]/.test(text) ? <WithLinks text={text} line={line} addressOf={addressOf} /> : text;
    const toServer = (address: LocalAddress) => serverLink(daemon, session, address);
    const link: LinkPaths = (text, line) => {
      const pieces: ComponentChildren[] = [];
      let done = 0;
      for (const { start, end, ...address } of localAddressesIn(text)) {
        const anchor = (
          <a class="path" {...toServer(address)}>
            {text.slice(start, end)}
          </a>
        );
        pieces.push(linkFiles(text.slice(done, start), line), anchor);
        done = end;
      }
      return done ? [...pieces, linkFiles(text.slice(done), line)] : linkFiles(text, line);
    };
    const labelled = (mention: Mention, label: string) => <Link {...{ mention, label, addressOf }} />;
    return Object.assign(link, { labelled, toServer, regroup: joinAddresses });
  }, [daemon, session, folder]);
}

/** What a prompt and a diff put in front of a path. */
const decorated = /^(@|[ab]\/)(?=.)/;

function addresses(daemon: Daemon, session: string): AddressOf {
  const { client, sessions } = daemon;
  const resolver = new Resolver(async (names) => (await client.call("files.resolve", { session, names })).found);
  // Files come and go while the agent works and when a person reverts, and nothing can be asked without a link.
  const version = computed(() => {
    const view = sessions.value.get(session);
    return `${view?.state} ${view?.edits} ${revision.value} ${client.ready.value}`;
  });
  const find = (name: string) => client.can("files.resolve") && resolver.lookUp(name, version.value);
  return ({ name, line }) => {
    const found = find(name) || (decorated.test(name) && find(name.replace(decorated, "")));
    if (!found) return undefined;
    const at = line ? ([String(line)] as const) : ([] as const);
    if (!found.path) return pathTo(daemon, "files", session, ".", "name", found.name.replace(/^\.\//, ""), ...at);
    return found.folder
      ? pathTo(daemon, "files", session, found.path)
      : pathTo(daemon, "file", session, found.path, ...at);
  };
}

function Link({ mention, label, addressOf }: { mention: Mention; label: string; addressOf: AddressOf }) {
  return <>{anchor(addressOf(mention), label)}</>;
}

function WithLinks({ text, line, addressOf }: { text: string; line?: number; addressOf: AddressOf }) {
  const mentions = useMemo(() => mentionsIn(text), [text]);
  const to = (mention: Mention) => addressOf({ name: mention.name, line: mention.line ?? line });
  const whole = mayBeOnePath(text) && to(mentionOf(text));
  if (whole) return <>{anchor(whole, text)}</>;
  const pieces: ComponentChildren[] = [];
  let done = 0;
  for (const mention of mentions) {
    const address = to(mention);
    if (!address) continue;
    pieces.push(text.slice(done, mention.start), anchor(address, text.slice(mention.start, mention.end)));
    done = mention.end;
  }
  return <>{[...pieces, text.slice(done)]}</>;
}

function anchor(address: string | undefined, label: string): ComponentChildren {
  if (!address) return label;
  return (
    <a class="path" href={address}>
      {label}
    </a>
  );
}
