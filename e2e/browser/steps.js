// The half of each step that runs in the page.
function steps(patienceMs) {
  const frame = () => new Promise(requestAnimationFrame);

  /** Looks once a frame, as an eye would, until it finds something. */
  async function until(look) {
    for (const deadline = performance.now() + patienceMs; performance.now() < deadline; await frame()) {
      const found = await look();
      if (found) return found;
    }
    throw new Error("waited in vain");
  }

  const squeeze = (text) => text.replace(/\s+/g, " ").trim();
  const nameOf = (element) => squeeze(element.ariaLabel ?? (element.labels?.[0] ?? element).innerText);

  function find(selector, name, exact = true) {
    const scope = document.querySelector("dialog[open]") ?? document;
    return [...scope.querySelectorAll(selector)].find(
      (element) => !element.disabled && (exact ? nameOf(element) === name : nameOf(element).includes(name)),
    );
  }

  const field = (label) => until(() => find("input, textarea, select", label));

  function centre(element) {
    const { x, y, width, height } = element.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  }

  const reachable = (element) => element.contains(document.elementFromPoint(...centre(element)));

  return {
    until,
    see: (text, shown) => until(() => squeeze(document.body.innerText).includes(squeeze(text)) === shown),
    value: async (label) => [(await field(label)).value],
    settled: () => until(() => document.getAnimations().every((a) => a.effect.getTiming().iterations === Infinity)),

    /** Where to touch a control, once it is in view, uncovered and still. */
    aim: (name, exact) =>
      until(async () => {
        const control = find("button, a, summary, input[type=checkbox]", name, exact);
        if (!control) return null;
        if (!reachable(control)) control.scrollIntoView({ block: "center" });
        const at = centre(control);
        await frame();
        await frame();
        if (!reachable(control) || control.disabled || `${at}` !== `${centre(control)}`) return null;
        globalThis.touched = null;
        const note = ({ target }) => {
          globalThis.touched = { hit: control.contains(target) };
        };
        addEventListener("click", note, { capture: true, once: true });
        return at;
      }),

    async tapped() {
      if (!(await until(() => globalThis.touched)).hit) throw new Error("the control moved from under the finger");
      await frame();
      return true;
    },

    async select(label) {
      const element = await field(label);
      element.focus();
      element.select();
      return true;
    },

    async choose(label, value) {
      const element = await field(label);
      element.value = value;
      if (element.value !== value) throw new Error("no such option");
      return element.dispatchEvent(new Event("change", { bubbles: true }));
    },
  };
}
