// The pane that says how everything stood at the chosen moment.

const MOST_IN_A_MOMENT = 12; // tasks, and jobs

class MomentPane {
  constructor(go) {
    this.go = go;
    this.header = element("header");
    this.body = element("div.state", { tabIndex: 0, ariaLabel: "This moment" });
    this.root = element("section.pane.moment", {}, this.header, this.body);
  }

  show({ trace, lane: chosen, t }) {
    const date = new Date((trace.epoch + t) * 1000).toISOString().replace("T", " ").replace(/\..*/, " UTC");
    this.header.replaceChildren(element("h3", {}, `At ${clockTime(t)}`), element("span.dim", {}, date));
    const stateOfLane = (lane) => ({ lane, spans: lane.spans.filter((span) => covers(trace, span, t)) });
    const states = (group) =>
      trace
        .inGroup(group)
        .map(stateOfLane)
        .filter(({ spans }) => spans.length);
    const isInFlight = (span) => (span[2] === "held" || span[2] === "hidden") && covers(trace, span, t);
    const inFlight = trace.jobs.filter((lane) => lane !== chosen && lane.spans.some(isInFlight)).map(stateOfLane);
    const ofSome = trace.jobs.length < trace.job_count ? ", of those in this page" : "";
    this.body.replaceChildren(
      ...this.part("Faults in force", states("scenario"), trace, t),
      ...this.part(
        "Alarms",
        states("alarm").filter(({ spans }) => spans[0][2] === "alarm"),
        trace,
        t,
      ),
      ...this.part("Chosen job", chosen?.group === "job" ? [stateOfLane(chosen)] : [], trace, t),
      ...this.part("Handlers", [...states("function"), ...states("machine")], trace, t),
      ...this.part("Tasks", states("task"), trace, t, "None is running."),
      ...this.part(`${chosen?.group === "job" ? "Other jobs" : "Jobs"} in flight${ofSome}`, inFlight, trace, t),
      ...trace.charts.flatMap((chart) => [
        element("h4", {}, chart.name),
        element("p.values", {}, ...drawValues(chart, t)),
      ]),
    );
  }

  part(title, states, trace, t, otherwise) {
    if (!states.length) return otherwise ? [element("h4", {}, title), element("p.dim", {}, otherwise)] : [];
    const rows = states.slice(0, MOST_IN_A_MOMENT).map(({ lane, spans }) => {
      const onclick = () => this.go({ lane: lane.id, log: null });
      const where = lane.group === "task" && element("small.dim", {}, lane.note);
      return element(
        "p",
        {},
        element("button.name", { onclick }, lane.name),
        ` ${describe(trace, lane, spans, t)} `,
        where,
      );
    });
    const more = states.length - rows.length;
    return [element("h4", {}, title), ...rows, more ? element("p.dim", {}, `and ${count(more)} more`) : ""];
  }
}

function describe(trace, lane, spans, t) {
  if (!spans.length)
    return lane.spans.some(([start]) => start <= t) ? "gone from the queue, and not known to be done" : "not sent yet";
  const told = spans.map((span) => {
    const [, end, state] = span;
    if (lane.group === "task" && state === "held") return "at work";
    const ends = ["hidden", "drought", "frozen"].includes(state) && end < trace.end;
    return stateOf(span) + (ends ? `, for another ${duration(end - t)}` : "");
  });
  return [...new Set(told)].filter((state) => state !== "running" || !told.includes("draining")).join(", ");
}
