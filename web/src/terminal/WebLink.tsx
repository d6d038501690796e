import { useDaemon } from "../base/daemons";
import { localAddress } from "../content/local";
import { serverLink } from "../content/serverLink";

interface Props {
  url: string;
  /** With it, localhost means the servers of this session. */
  session?: string;
  onClick?: () => void;
}

/** A button that opens an address in a new tab. It names the host, since the words around a link may lie. */
export function WebLink({ url, session, onClick }: Props) {
  const daemon = useDaemon();
  const local = localAddress(url);
  const words = `Open ${new URL(url).host}`;
  if (session && local) {
    return (
      <a class="button primary" {...serverLink(daemon, session, local)}>
        {words}
      </a>
    );
  }
  return (
    <a class="button primary" href={url} target="_blank" rel="noopener noreferrer" onClick={onClick}>
      {words}
    </a>
  );
}
