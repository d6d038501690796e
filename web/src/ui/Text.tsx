import { exactPieces, readable } from "./visible";

/** Text from a person or an agent. Its direction does not leak into what surrounds it. */
export function Text({ children }: { children: string }) {
  return <bdi>{readable(children)}</bdi>;
}

/** Code, with every hidden character spelled out and marked. */
export function Exact({ children }: { children: string }) {
  return (
    <>{exactPieces(children).map((piece, i) => (i % 2 ? <mark class="hidden-character">{piece}</mark> : piece))}</>
  );
}
