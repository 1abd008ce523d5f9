// The timeline's controls and rows. Only the rows in sight exist, so the number of jobs costs nothing.

const HEIGHTS = { heading: 24, lane: 24, chart: 68 };
const TICK_PIXELS = 110;
const MOST_ZOOM = 256;
const LEGEND = {
  "span.launching": "launching",
  "span.running": "running",
  "span.draining": "draining",
  "span.frozen": "frozen",
  "span.waiting": "waiting",
  "span.held": "held",
  "span.hidden": "hidden, held by nobody",
  "span.alarm": "in alarm",
  "mark.done": "done",
  "mark.delete": "delete",
  "mark.visibility": "extend or release",
  "mark.metadata": "metadata flip",
  "mark.signal": "stop signal",
  "mark.end": "end",
  "mark.act": "scaling, deployment or handler",
};

const sources = new Map([...document.querySelectorAll("script[data-name]")].map((it) => [it.dataset.name, it]));
const section = document.getElementById("timeline");
const view = { picture: null, scale: null, rows: [], tops: [], drawn: new Map(), chosen: null, zoom: 1 };

const options = [...sources].map(([name, it]) => new Option(`${name} (${it.dataset.verdict})`, name));
const chooser = element("select", { ariaLabel: "Scenario", onchange: () => open(chooser.value) }, ...options);
const filter = element("input", { type: "search", placeholder: "Find a job, task or finding", oninput: layOut });
const squeeze = element("input", { type: "checkbox", checked: true, onchange: layOut });
const zoomButton = (text, ariaLabel, factor) => element("button", { ariaLabel, onclick: () => zoom(factor) }, text);
const [axis, backdrop, legend, detail] = ["div.track", "div.backdrop", "p.legend", "div.detail"].map((it) => element(it));
const body = element("div.rows", {}, backdrop);
const sheet = element("div.sheet", {}, element("div.row.axis", {}, element("div.label"), axis), body);
const scroller = element("div.lanes", { tabIndex: 0, onscroll: paint }, sheet);

function open(name, laneName) {
  chooser.value = name;
  filter.value = "";
  const picture = (view.picture = JSON.parse(sources.get(name).textContent));
  const lanes = [...picture.jobs, ...picture.tasks];
  const shown = new Set(lanes.concat(picture.alarms, picture.overview).flatMap(shapesOf));
  const keys = [...Object.entries(LEGEND).filter(([shape]) => shown.has(shape)), ["skip", "skipped time"], ["fault", "fault"]];
  legend.replaceChildren(...keys.map(([shape, text]) => element("span", {}, element(`i.${shape}`), text)));
  zoom(0);
  layOut();
  choose(lanes.find((it) => it.name === laneName) ?? lanes.find((it) => it.failed) ?? lanes[0]);
  if (laneName) scroller.scrollTop = view.tops[view.rows.findIndex((it) => it.lane === view.chosen)] - scroller.clientHeight / 2;
}

const shapesOf = (lane) => [...lane.spans.map((it) => `span.${it[2]}`), ...lane.marks.map((it) => `mark.${it[2]}`)];

function layOut() {
  const { picture } = view;
  const wanted = filter.value.trim().toLowerCase();
  const matches = (lane) => [lane.name, lane.note, lane.findings].join(" ").toLowerCase().includes(wanted);
  const group = (name, lanes, total = lanes.length) => {
    const rows = lanes.filter(matches).map((lane) => ({ type: "lane", lane }));
    const count = (rows.length < total ? `${rows.length.toLocaleString("en")} of ` : "") + total.toLocaleString("en");
    return total ? [{ type: "heading", text: `${name}: ${count}` }].concat(rows) : [];
  };
  view.scale = timeScale(picture, squeeze.checked);
  view.rows = [
    picture.overview.marks.length ? [{ type: "lane", lane: picture.overview }] : [],
    wanted ? [] : picture.charts.map((chart) => ({ type: "chart", chart })),
    group("Alarms", picture.alarms),
    group("Tasks", picture.tasks),
    group("Jobs", picture.jobs, picture.job_count),
  ].flat();
  let top = 0;
  view.tops = view.rows.map(({ type }) => (top += HEIGHTS[type]) - HEIGHTS[type]);
  body.style.height = `${top}px`;
  view.drawn.clear();
  backdrop.replaceChildren(...drawBackdrop(picture, view.scale));
  body.replaceChildren(backdrop);
  scroller.scrollTop = 0;
  paint();
}

function paint() {
  const first = Math.max(lastNotAbove(view.tops, scroller.scrollTop) - 5, 0);
  const last = Math.min(lastNotAbove(view.tops, scroller.scrollTop + scroller.clientHeight) + 5, view.rows.length - 1);
  for (const [n, row] of view.drawn) {
    if (n < first || n > last) view.drawn.delete(n), row.remove();
  }
  // Rows stay in order in the document, which is the order that the Tab key takes.
  for (let n = first, previous = backdrop; n <= last; previous = view.drawn.get(n++)) {
    if (!view.drawn.has(n)) previous.after(view.drawn.set(n, drawRow(view.rows[n], view.tops[n])).get(n));
    view.drawn.get(n).classList.toggle("chosen", view.rows[n].lane === view.chosen);
  }
  paintAxis();
}

function paintAxis() {
  const width = axis.clientWidth;
  const timeAt = (pixel) => view.scale.time((100 * pixel) / width);
  const ticks = [];
  const end = Math.min(scroller.scrollLeft + scroller.clientWidth, width - TICK_PIXELS / 2);
  for (let x = scroller.scrollLeft - (scroller.scrollLeft % TICK_PIXELS); x < end; x += TICK_PIXELS) {
    const [t, step] = [timeAt(x), timeAt(x + TICK_PIXELS) - timeAt(x)];
    const digits = Math.min(Math.max(Math.ceil(-Math.log10(Math.min(step, t - timeAt(x - TICK_PIXELS)) / 2)), 0), 3);
    const tick = placed("span.tick", "", view.scale, t);
    tick.append(duration(t, digits));
    ticks.push(tick);
  }
  axis.replaceChildren(...ticks);
}

function drawRow({ type, lane, chart, text }, top) {
  const row = element(`div.row.${type}`);
  Object.assign(row.style, { top: `${top}px`, height: `${HEIGHTS[type]}px` });
  if (lane) {
    const title = [lane.name, lane.note, lane.findings].filter(Boolean).join("; ");
    const label = element(lane.failed ? "button.label.failed" : "button.label", { title }, lane.name);
    label.append(element("small", {}, lane.findings?.join(", ") ?? lane.note ?? ""));
    row.append(label, element("div.track", {}, ...drawLane(lane, view.scale)));
    row.onclick = () => choose(lane);
  } else if (chart) {
    const names = [...Object.keys(chart.stacks), ...(chart.desired.length ? ["desired"] : [])];
    const keys = names.map((name) => element(`small.key.${seriesClass(name)}`, {}, name));
    const label = element("div.label", {}, element("div", {}, chart.name), element("small.key", {}, `0 to ${chartPeak(chart).toLocaleString("en")}`), ...keys);
    row.append(label, element("div.track", {}, ...drawChart(chart, view.scale)));
  } else {
    row.append(element("div.label", {}, text));
  }
  return row;
}

function choose(lane) {
  view.chosen = lane;
  showDetail(detail, view.picture, lane);
  paint();
}

// It keeps the chosen lane's last work in the middle, or else what was there.
function zoom(factor) {
  const sight = scroller.clientWidth - axis.offsetLeft;
  const held = view.zoom === 1 && view.scale && view.chosen?.spans.findLast((it) => it[2] === "held");
  const middle = held ? view.scale.place(held[0]) / 100 : (scroller.scrollLeft + sight / 2) / axis.clientWidth;
  view.zoom = Math.min(Math.max(view.zoom * factor, 1), MOST_ZOOM);
  sheet.style.width = `${view.zoom * 100}%`;
  scroller.scrollLeft = middle * axis.clientWidth - sight / 2;
  if (view.scale) paintAxis();
}

function follow(hash) {
  const place = new URLSearchParams(hash.slice(1));
  if (!sources.has(place.get("scenario"))) return;
  open(place.get("scenario"), place.get("lane"));
  section.scrollIntoView();
}

section.replaceChildren();
if (sources.size) {
  const controls = [chooser, filter, zoomButton("−", "Zoom out", 0.5), zoomButton("+", "Zoom in", 2)];
  const bar = element("div.bar", {}, element("h2", {}, "Timeline"), ...controls, element("label", {}, squeeze, "Squeeze skipped time"));
  section.append(bar, scroller, legend, detail);
  open(chooser.value);
  follow(location.hash);
  addEventListener("resize", paint);
  addEventListener("hashchange", () => follow(location.hash));
}
for (const link of document.querySelectorAll("a")) {
  if (sources.has(new URLSearchParams(link.hash.slice(1)).get("scenario"))) link.onclick = () => follow(link.hash);
  else link.removeAttribute("href");
}
