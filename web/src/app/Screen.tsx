import type { ComponentChildren } from "preact";
import { Icon } from "../ui/Icon";
import { Text } from "../ui/Text";
import { Banners } from "./Banners";
import { useDaemon } from "./daemons";

interface Props {
  title: string;
  subtitle?: ComponentChildren;
  /** The path of the screen above this one. */
  back?: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** The frame of every screen of a machine. It fades whatever claims to be happening while the link is down. */
export function Screen({ title, subtitle, back, actions, children }: Props) {
  const daemon = useDaemon();
  return (
    <div class={daemon.live.value ? "screen" : "screen stale"}>
      <header class="bar">
        {back && (
          <a class="icon-button" href={back} aria-label="Back">
            <Icon name="back" />
          </a>
        )}
        <div class="bar-title">
          <h1>
            <Text>{title}</Text>
          </h1>
          {subtitle && <div class="bar-subtitle">{subtitle}</div>}
        </div>
        {actions}
      </header>
      <Banners />
      {children}
    </div>
  );
}
