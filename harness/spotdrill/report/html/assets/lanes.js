// The shapes in a lane, the bands behind all lanes, the axis above them and the legend below.

const LEGEND = {
  "span.launching": "launching",
  "span.running": "running",
  "span.draining": "draining",
  "span.frozen": "frozen",
  "span.waiting": "waiting",
  "span.held": "held",
  "span.hidden": "hidden, held by nobody",
  "span.alarm": "in alarm",
  "span.drought": "Spot drought",
  "mark.strike": "fault",
  "mark.unplaced": "failed placement",
  "mark.call": "call",
  "mark.visibility": "extend or release",
  "mark.done": "done",
  "mark.delete": "delete",
  "mark.metadata": "metadata flip",
  "mark.signal": "stop signal",
  "mark.end": "end",
  "mark.act": "scaling, deployment or handler",
};
// These lanes list such events, and leave the marks to those of jobs and services, where they crowd out nothing.
const UNMARKED = { task: ["done", "delete", "visibility"], scenario: ["unplaced"] };

function marksOf(lane) {
  const isDrawn = ({ shape }) => LEGEND[`mark.${shape}`] && !UNMARKED[lane.group]?.includes(shape);
  return lane.entries.filter(isDrawn);
}

function stateOf([, , state, detail]) {
  if (state === "drought") return `dry ${detail}`;
  return detail ? `${state} by ${detail}` : (LEGEND[`span.${state}`] ?? state);
}

function drawLane(trace, lane, sight) {
  const spans = sight
    .visible(lane.spans, (span) => span[2])
    .map((span) => {
      const [from, to, state, detail] = span;
      const title = `${stateOf(span)}, for ${duration(to - from)} from ${duration(from)}`;
      const dry = to < trace.end ? `drought ends at ${duration(to)}` : "drought goes on";
      const text = { hidden: `hidden for ${duration(to - from)}`, held: detail, drought: dry }[state];
      return sight.place(element(`i.span.${state}`, { title }, text && element("span", {}, text)), from, to);
    });
  const points = marksOf(lane).map((entry) => [entry.t, entry.t, entry]);
  const marks = sight
    .visible(points, (point) => point[2].shape)
    .map(([t, , entry]) => {
      const title = `${clockTime(t)}: ${entry.text.replaceAll("`", "")}`;
      return sight.place(element(`i.mark.${entry.shape}`, { title, entry }), t);
    });
  return [...spans, ...marks];
}

function drawBackdrop(trace, sight) {
  const strikes = trace.turningPoints.filter((entry) => entry.shape === "strike").map(({ t }) => [t, t]);
  return [
    ...sight.visible(trace.droughts, () => "").map(([from, to]) => sight.place(element("i.band"), from, to)),
    ...sight.visible(strikes, () => "").map(([t]) => sight.place(element("i.fault"), t)),
  ];
}

function drawAxis(trace, sight) {
  const ticks = (sight.scale.isSqueezed ? unevenTicks(sight) : evenTicks(sight)).filter(
    (t) => sight.x(t) < sight.right - 30,
  );
  return [
    ...sight.visible(trace.skips, () => "").map(([from, to]) => sight.place(element("i.skip"), from, to)),
    ...ticks.map((t) => sight.place(element("span.tick", {}, duration(t, 3)), t)),
  ];
}

function drawLegend(trace) {
  const shown = new Set(trace.entries.map((entry) => `mark.${entry.shape}`));
  for (const lane of trace.lanes) for (const span of lane.spans) shown.add(`span.${span[2]}`);
  const keys = Object.entries(LEGEND).filter(([shape]) => shown.has(shape));
  if (trace.skips.length) keys.push(["skip", "skipped by the clock"]);
  return keys.map(([shape, text]) => element("span", {}, element(`i.${shape}`), text));
}
