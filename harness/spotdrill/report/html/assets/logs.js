// The pane of logs: one, or all by time, with the faults and signals marked where they fell.

const LOG_KINDS = { Functions: "function-", Dependencies: "dependency-", Tasks: "" };

class LogsPane {
  constructor(go) {
    this.go = go;
    this.list = new MomentList("Log");
    this.chooser = element("select.control", { ariaLabel: "Log", onchange: () => go({ log: this.chooser.value }) });
    this.note = element("span.dim");
    this.root = element(
      "section.pane.logs",
      {},
      element("header", {}, element("h3", {}, "Log"), this.chooser, this.note),
      this.list.body,
    );
  }

  show(view) {
    const { trace, log, t } = view;
    if (trace !== this.trace) this.chooser.replaceChildren(...logOptions(trace));
    if (trace !== this.trace || log !== this.log) Object.assign(this, { trace, log }, logItems(trace, log));
    this.chooser.value = log;
    const widths = this.logs.filter((each) => each.lines.length).map((each) => this.sourceOf(each.lines.at(-1)).length);
    this.root.style.setProperty("--source-width", `${Math.max(...widths, 1) + 0.1}ch`);
    const kept = this.logs.reduce((sum, each) => sum + each.lines.length, 0);
    const total = this.logs.reduce((sum, each) => sum + each.total, 0);
    const isTimed = this.logs.every((each) => each.is_timed);
    const notes = [kept < total && `${count(kept)} of ${count(total)} lines`, !isTimed && "saved without times"];
    this.note.textContent = notes.filter(Boolean).join(", ");
    // An event that a line is the evidence for, such as a job's end, chooses that line.
    const isEvidence = (item) => item.log && item.number === view.entry?.line && item.log === logOf(view.entry);
    this.list.show({
      items: this.items,
      drawItem: (item) => (item.log ? this.drawLine(item, view) : [drawEntry(item, this.go, {})]),
      isChosen: (item) => item === view.line || item === view.entry || isEvidence(item),
      next: this.items.findLastIndex((item) => item.t !== null && hasHappened(item, view)) + 1,
      isGuess: !isTimed,
      t,
      empty: !total && (this.logs.length === 1 ? `${log} printed nothing.` : "Nothing was printed."),
    });
  }

  sourceOf(line) {
    return this.log === ALL_LOGS ? line.log.replace(/^(function|dependency)-(?!\d+$)/, "") : `${line.number}`;
  }

  drawLine(line, { lane }) {
    const place = { ...NO_MOMENT, line: `${line.log}:${line.number}`, log: this.log };
    const source = element("span.source", { title: place.line }, this.sourceOf(line));
    const [before, ...afters] = lane?.group === "job" ? line.text.split(lane.name) : [line.text];
    const text = element(
      "span.text",
      {},
      before,
      ...afters.flatMap((after) => [element("mark", {}, lane.name), after]),
    );
    const gap = line.skipped
      ? [element("p.dim", {}, `${counted(line.skipped, "line")} left out: see logs/${line.log}.log`)]
      : [];
    return [...gap, momentRow("div.line", place, this.go, line.t, source, text)];
  }
}

const hasHappened = (item, { entry, line, order, t }) => (entry || line ? item.order <= order : item.t <= t);

function logOptions(trace) {
  const names = [...trace.logs.keys()].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const kindOf = (name) =>
    trace.lane(name)?.group === "task"
      ? "Tasks"
      : Object.keys(LOG_KINDS).find((kind) => name.startsWith(LOG_KINDS[kind]));
  const groups = ["Tasks", "Functions", "Dependencies"].map((label) => {
    const option = (name) =>
      new Option(`${name.slice(LOG_KINDS[label].length)} (${counted(trace.logs.get(name).total, "line")})`, name);
    return element("optgroup", { label }, ...names.filter((name) => kindOf(name) === label).map(option));
  });
  return [
    ...(trace.isTimed ? [new Option("All, by time", ALL_LOGS)] : []),
    ...groups.filter((group) => group.children.length),
  ];
}

// Without times nobody knows where among the lines a fault fell, so none is marked.
function logItems(trace, log) {
  const logs = log === ALL_LOGS ? [...trace.logs.values()] : [trace.logs.get(log)].filter(Boolean);
  const lines = logs.flatMap((each) => each.lines);
  if (!logs.every((each) => each.is_timed)) return { logs, items: lines };
  const isOfATask = trace.lane(log)?.group === "task";
  const bearsOnIt = (entry) => {
    if (isAboutAll(entry)) return entry.shape !== "omitted";
    if (isOfATask) return entry.lanes.some((lane) => lane.log === log);
    return log === ALL_LOGS ? entry.shape !== "metadata" : entry.shape === "strike";
  };
  return { logs, items: lines.concat(trace.turningPoints.filter(bearsOnIt)).sort(byOrder) };
}
