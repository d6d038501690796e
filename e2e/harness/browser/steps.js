// The half of each step that runs in the page.
function steps(patienceMs) {
  const frame = () => new Promise(requestAnimationFrame);

  /** Resolves when the page changes, or after a pause. */
  function change(pauseMs) {
    const changed = Promise.withResolvers();
    const observer = new MutationObserver(changed.resolve);
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    setTimeout(changed.resolve, pauseMs);
    return changed.promise.then(() => observer.disconnect());
  }

  /** Looks at each frame that differs, as an eye would, and now and then at one that does not. */
  async function until(look) {
    const began = performance.now();
    while (performance.now() - began < patienceMs) {
      const found = await look();
      if (found) return found;
      // A frame that nothing needs costs a browser with no GPU dearly, so a long wait asks for few.
      await change(Math.min((performance.now() - began) / 4, 200));
      await frame();
    }
    throw new Error("waited in vain");
  }

  const squeeze = (text) => text.replace(/\s+/g, " ").trim();
  const nameOf = (element) => squeeze(element.ariaLabel ?? (element.labels?.[0] ?? element).innerText);

  function find(selector, name, exact = true) {
    const scope = document.querySelector("dialog[open]") ?? document;
    return [...scope.querySelectorAll(selector)].find(
      (element) => !element.matches(":disabled") && (exact ? nameOf(element) === name : nameOf(element).includes(name)),
    );
  }

  const field = (label) => until(() => find("input, textarea, select", label));

  function centre(element) {
    const { x, y, width, height } = element.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  }

  const reachable = (element) => element.contains(document.elementFromPoint(...centre(element)));

  async function settled() {
    await frame();
    await frame();
    return until(() => document.getAnimations().every((a) => a.effect.getTiming().iterations === Infinity));
  }

  /** Lines of code and links within prose are as tall as their text. */
  function smallTargets() {
    return [...document.querySelectorAll("a[href], button, summary, input, select, textarea")]
      .filter((element) => !element.matches(".line, .markdown a, .path"))
      .filter((element) => {
        const { width, height } = (element.closest("label") ?? element).getBoundingClientRect();
        return width > 0 && Math.min(width, height) < 43.5;
      })
      .map((element) => `under 44 px: ${element.outerHTML.slice(0, 160)}`);
  }

  function overflows() {
    return [...document.querySelectorAll("html, .screen, .scroll, .banners, .card, dialog")]
      .filter((element) => element.scrollWidth > element.clientWidth)
      .map((element) => `too wide: ${element.localName}.${element.className}`);
  }

  return {
    until,
    see: (text, shown) => until(() => squeeze(document.body.innerText).includes(squeeze(text)) === shown),
    value: async (label) => [(await field(label)).value],
    settled,

    locate: (text) =>
      until(() => {
        const nodes = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        const range = new Range();
        while (nodes.nextNode()) {
          const start = nodes.currentNode.data.lastIndexOf(text);
          if (start < 0) continue;
          range.setStart(nodes.currentNode, start);
          range.setEnd(nodes.currentNode, start + text.length);
        }
        return !range.collapsed && centre(range);
      }),

    /** Only colours differ between the themes, so one of them is checked for nothing else. */
    async faults(onlyColours) {
      await frame(); // a terminal takes one more to change its theme
      await settled();
      const { violations } = await axe.run(document, {
        resultTypes: ["violations"],
        preload: false,
        ...(onlyColours && { runOnly: ["color-contrast"] }),
      });
      const found = violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 160)} ${node.failureSummary}`));
      return onlyColours ? found : [...found, ...smallTargets(), ...overflows()];
    },

    /**
     * Where to touch a control, once it is in view, uncovered and still.
     *
     * The app ignores a tap that comes too soon after its control, and goes by the tap's own time. So that no test has
     * to wait for that, or race it, the pace sets that time: see pace in steps.go.
     * Whole is a selector to use in place of a name.
     */
    aim: (name, exact, pace = "unhurried", whole = "") =>
      until(async () => {
        const control = whole
          ? document.querySelector(whole)
          : find("button, a[href], summary, input[type=checkbox], input[type=radio]", name, exact);
        if (!control) return null;
        if (!reachable(control)) control.scrollIntoView({ block: "center" });
        const at = centre(control);
        await frame();
        await frame();
        if (!reachable(control) || control.matches(":disabled") || `${at}` !== `${centre(control)}`) return null;
        globalThis.touched = null;
        // The page may still move. Then the touch has no effect, and is made again.
        globalThis.aiming?.abort();
        globalThis.aiming = new AbortController();
        const options = { capture: true, signal: aiming.signal };
        const note = (event) => {
          if (!event.isTrusted) return; // the page's own
          globalThis.touched ??= { hit: control.contains(event.target), at: event.timeStamp };
          const times = {
            unhurried: performance.now() + 60_000,
            double: globalThis.lastTap + 250,
            real: event.timeStamp,
          };
          Object.defineProperty(event, "timeStamp", { value: times[pace] });
          if (pace === "double") {
            // The app distrusts a time long past, so its clock goes back too, for this one event.
            performance.now = () => times.double;
            setTimeout(() => delete performance.now);
          }
          if (touched.hit) return;
          event.preventDefault();
          event.stopPropagation();
        };
        addEventListener("click", note, options);
        // A control that has just been disabled gets no click at all.
        const giveUp = ({ target }) => {
          if (target.closest(":is(button, input):disabled")) globalThis.touched = { hit: false };
        };
        addEventListener("pointerup", giveUp, options);
        return at;
      }),

    async tapped() {
      if (!globalThis.aiming) return true; // the tap has already led to another page
      const { hit, at } = await until(() => globalThis.touched);
      aiming.abort();
      delete performance.now;
      if (hit) globalThis.lastTap = at;
      await frame();
      return hit;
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
