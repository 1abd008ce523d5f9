// One scenario's trace on one screen. Every control only changes the address, and every pane only shows it.

const PANES = { events: "Events", logs: "Log", moment: "This moment" };

class Viewer {
  // `scenarios` are pairs of a name and a verdict.
  constructor(scenarios, go) {
    this.go = go;
    this.timeline = new Timeline(go);
    this.panes = { events: new EventsPane(go), logs: new LogsPane(go), moment: new MomentPane(go) };
    this.badge = element("span");
    this.description = element("span.dim.description");
    this.headlines = element("div.headlines");
    this.legend = element("p.legend");
    this.tabs = Object.entries(PANES).map(([pane, text]) =>
      element("button", { pane, onclick: () => go({ pane }, true) }, text),
    );
    const options = scenarios.map(([name, verdict]) => new Option(`${name} (${verdict})`, name));
    const open = () => (location.hash = hashOf({ scenario: this.chooser.value }));
    this.chooser = element("select.control", { ariaLabel: "Scenario", onchange: open }, ...options);
    const back = element("a.control", { href: "#" }, "← Overview");
    this.root = element(
      "div.viewer",
      { hidden: true },
      element(
        "header.top",
        {},
        back,
        this.badge,
        this.chooser,
        this.description,
        copyButton("Copy link", () => location.href),
      ),
      this.headlines,
      this.toolbar(),
      this.timeline.scroller,
      this.legend,
      element("nav.tabs", {}, ...this.tabs),
      element("div.panes", {}, ...Object.values(this.panes).map((pane) => pane.root)),
    );
    addEventListener("keydown", (press) => this.onKey(press));
  }

  toolbar() {
    const button = (text, ariaLabel, onclick) =>
      element("button.control", { ariaLabel, title: ariaLabel, onclick }, text);
    const oninput = () => this.go({ find: this.find.value }, true);
    const onchange = () => this.go({ scale: this.squeeze.checked ? "squeezed" : "true" }, true);
    this.find = element("input.control", {
      type: "search",
      placeholder: "Find a job, task or finding",
      ariaLabel: "Find",
      oninput,
    });
    this.squeeze = element("input", { type: "checkbox", onchange });
    return element(
      "div.toolbar",
      {},
      button("‹", "Previous event (←)", () => this.step(-1)),
      button("›", "Next event (→)", () => this.step(1)),
      (this.zoomOut = button("−", "Zoom out", () => this.zoom(0.5))),
      button("+", "Zoom in", () => this.zoom(2)),
      this.find,
      element("label", {}, this.squeeze, "Squeeze quiet time"),
    );
  }

  show(view) {
    const { trace, place } = view;
    if (trace !== this.view?.trace) this.showScenario(trace);
    this.view = view;
    this.find.value = place.find ?? "";
    this.squeeze.checked = isSqueezed(view);
    this.zoomOut.disabled = zoomOf(place) === 1;
    const inFront = Object.hasOwn(PANES, place.pane) ? place.pane : "events"; // on a phone, which has room for one
    for (const tab of this.tabs) {
      tab.ariaPressed = tab.pane === inFront;
      this.panes[tab.pane].root.classList.toggle("in-front", tab.pane === inFront);
    }
    this.timeline.show(view);
    for (const pane of Object.values(this.panes)) pane.show(view);
  }

  showScenario(trace) {
    const { name, verdict, description, headlines } = trace;
    this.chooser.value = name;
    Object.assign(this.badge, { className: `badge ${verdict}`, textContent: verdict.toUpperCase() });
    this.description.replaceChildren(...prose(description));
    this.headlines.replaceChildren(
      ...headlines.map(({ tone, text, lane, event }) => {
        const link = lane || event ? { href: hashOf({ scenario: name, lane, event }) } : {};
        return element(`a.${tone}`, link, ...prose(text));
      }),
    );
    this.legend.replaceChildren(...drawLegend(trace));
    this.root.style.setProperty("--time-width", `${clockTime(trace.end).length}ch`);
  }

  step(direction) {
    const { entries, order, entry } = this.view;
    const passed = countWhile(entries, (each) => each.order <= order);
    const next = entries[direction > 0 ? passed : passed - (entries[passed - 1] === entry ? 2 : 1)];
    if (next) this.go({ ...NO_MOMENT, event: next.number }, true);
  }

  zoom(factor) {
    const zoom = zoomOf({ zoom: zoomOf(this.view.place) * factor });
    this.go({ zoom: zoom > 1 ? zoom : null }, true);
  }

  onKey(press) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[press.key];
    const isForOthers =
      press.altKey || press.ctrlKey || press.metaKey || press.target.matches("input[type=search], select");
    if (!direction || isForOthers || this.root.hidden) return;
    press.preventDefault();
    this.step(direction);
  }
}

function copyButton(text, read) {
  const button = element("button.control.copy", { onblur: () => (button.textContent = text) }, text);
  button.onclick = () =>
    navigator.clipboard.writeText(read()).then(
      () => (button.textContent = "Copied"),
      () => (button.textContent = "Not allowed"),
    );
  button.hidden = !navigator.clipboard; // a page served over plain HTTP has none
  return button;
}
