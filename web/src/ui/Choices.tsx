import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { useSettled } from "./useSettled";

/** A card's buttons, side by side. They ignore taps while the card has just come or moved. */
export function Choices({ children }: { children: ComponentChildren }) {
  const group = useRef<HTMLFieldSetElement>(null);
  return (
    <fieldset class="pair choices" ref={group} disabled={!useSettled(group)}>
      {children}
    </fieldset>
  );
}
