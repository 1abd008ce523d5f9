// The pane of events and calls: those of the chosen lane, or all.

class EventsPane {
  constructor(go) {
    this.go = go;
    this.list = new MomentList("Events and calls");
    this.header = element("header");
    this.root = element("section.pane.events", {}, this.header, this.list.body);
  }

  show(view) {
    const { lane, entry, order, t } = view;
    if (view.trace !== this.trace || lane !== this.lane)
      Object.assign(this, { trace: view.trace, lane, items: view.entries });
    const onclick = () => this.go({ lane: null, log: null });
    this.header.replaceChildren(
      element("h3", {}, lane ? `Events of ${lane.name}` : "All events and calls"),
      lane ? element("button.control", { onclick }, "Show all") : "",
    );
    this.list.show({
      items: this.items,
      drawItem: (each) => [drawEntry(each, this.go)],
      isChosen: (each) => each === entry,
      next: countWhile(this.items, (each) => each.order <= order),
      t,
      empty: !this.items.length && "Nothing happened here.",
    });
  }
}

function drawEntry(entry, go, changes = { log: null }) {
  const mark = element("span.sign", {}, LEGEND[`mark.${entry.shape}`] && element(`i.mark.${entry.shape}`));
  const place = { ...NO_MOMENT, event: entry.number, ...changes };
  return momentRow(
    `div.entry.is-${entry.shape || "plain"}`,
    place,
    go,
    entry.t,
    mark,
    element("span", {}, ...prose(entry.text)),
  );
}
