// One run over time: its tasks, backlog and alarms on one axis of dates, with the droughts behind them.

const [LEFT, RIGHT, PLOT_HEIGHT, LANE_HEIGHT, NARROWEST] = [46, 6, 84, 9, 3];
const DAY = 86400;
const TICK_SECONDS = [10, 30, 60, 300, 600, 1800, 3600, 10800, 21600, 43200, ...[1, 2, 7, 14, 28, 56, 91, 364, 728, 1820].map((days) => days * DAY)];
const MONDAY = 4 * DAY;
const ROWS_AT_ONCE = 100;

const compact = (number) => number.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });

function dateOf(run, t, parts = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" }) {
  const seconds = run.seconds <= 7200 && parts.weekday ? { second: "2-digit" } : {};
  return new Date((run.start + t) * 1000).toLocaleString("en-GB", { timeZone: "UTC", ...parts, ...seconds });
}

// The least factor times a power of ten that holds the value. With the usual ones, half of it is round too.
function roundUp(value, factors = [1, 2, 4, 6, 8, 10]) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return factors.map((factor) => factor * power).find((top) => top >= value);
}

function legend(entries) {
  const keys = Object.entries(entries).filter(([, text]) => text);
  return element("div.legend", {}, ...keys.map(([kind, text]) => element("span", {}, element(`i.${kind}`), text)));
}

function dateTicks(run, width) {
  const step = TICK_SECONDS.find((seconds) => (seconds / run.seconds) * width >= 64) ?? TICK_SECONDS.at(-1);
  const ticks = [];
  for (let t = Math.ceil((run.start - MONDAY) / step) * step + MONDAY - run.start; t <= run.seconds; t += step) {
    const day = step >= 91 * DAY ? { month: "short", year: "numeric" } : { day: "numeric", month: "short" };
    const time = { hour: "2-digit", minute: "2-digit", ...(step < 60 && { second: "2-digit" }) };
    ticks.push([t, dateOf(run, t, (run.start + t) % DAY ? time : day)]);
  }
  return ticks;
}

function drawCourse(holder, run) {
  const { droughts, services, alarms, backlog } = run.course;
  const width = Math.max(holder.clientWidth, 200);
  const span = width - LEFT - RIGHT;
  const x = (t) => LEFT + (t / (run.seconds || 1)) * span;
  const chart = svg("svg", { width, role: "img", "aria-label": "Tasks, backlog and alarms over time" });
  const ticks = dateTicks(run, span);
  let y = 0;

  // However short a spell was, it is wide enough to see.
  function marks(kind, spells, top, height) {
    for (const [start, end] of spells) {
      const wide = Math.max(x(end) - x(start), NARROWEST);
      chart.append(svg("rect", { class: kind, x: Math.min(x(start), x(run.seconds) - wide), y: top, width: wide, height }));
    }
  }

  function heading(text, style = "name") {
    const most = Math.floor(width / 7);
    chart.append(svg("text", { class: style, x: 0, y: (y += 20) }, text.length > most ? `…${text.slice(1 - most)}` : text));
    y += 5;
  }

  function lane(kind, spells) {
    chart.append(svg("rect", { class: "track", x: LEFT, y, width: span, height: LANE_HEIGHT }));
    marks(kind, spells, y, LANE_HEIGHT);
    y += LANE_HEIGHT + 2;
  }

  // The droughts stand out above the plot, where no area can cover them.
  function plot(areas, line) {
    const stacked = [Object.values(areas)[0].map(() => 0)];
    for (const values of Object.values(areas)) stacked.push(values.map((value, n) => value + stacked.at(-1)[n]));
    const top = roundUp(Math.max(1, ...stacked.at(-1), ...(line ?? [])) * 0.99);
    marks("drought", droughts, y, PLOT_HEIGHT + 9);
    const bottom = (y += PLOT_HEIGHT + 9);
    const height = (value) => bottom - (value / top) * PLOT_HEIGHT;
    const outline = (values) => values.flatMap((value, n) => [n, n + 1].map((edge) => `${LEFT + (edge / values.length) * span} ${height(value)}`));
    for (const value of top > 1 ? [0, top / 2, top] : [0, top]) {
      chart.append(svg("line", { class: "grid", x1: LEFT, x2: LEFT + span, y1: height(value), y2: height(value) }));
      chart.append(svg("text", { x: LEFT - 6, y: height(value) + 4, "text-anchor": "end" }, compact(value)));
    }
    Object.keys(areas).forEach((kind, n) => {
      chart.append(svg("path", { class: kind, d: `M${[...outline(stacked[n + 1]), ...outline(stacked[n]).reverse()].join("L")}Z` }));
    });
    if (line) chart.append(svg("path", { class: "desired", d: `M${outline(line).join("L")}` }));
    y += 3;
  }

  function dates() {
    for (const [t, text] of ticks) {
      chart.append(svg("line", { class: "grid", x1: x(t), x2: x(t), y1: y - 2, y2: y + 3 }));
      if (x(t) < width - 26) chart.append(svg("text", { class: "date", x: x(t), y: y + 15, "text-anchor": "middle" }, text));
    }
    y += 20;
  }

  for (const [name, service] of Object.entries(services)) {
    heading(`Tasks of ${name}`);
    plot({ "on-demand": service.on_demand, spot: service.spot }, service.desired);
    if (service.on_demand_spells.length) lane("on-demand", service.on_demand_spells);
    if (service.outages.length) lane("outage", service.outages);
    dates();
  }
  const hasBacklog = backlog.some(Boolean);
  if (hasBacklog) {
    heading("Jobs waiting");
    plot({ backlog });
    dates();
  }
  for (const [name, spells] of Object.entries(alarms)) {
    heading(name, "alarm-name");
    lane("alarm", spells);
  }
  if (Object.keys(alarms).length) dates();
  chart.setAttribute("height", y);

  const cursor = svg("line", { class: "cursor", y1: 0, y2: y, visibility: "hidden" });
  const readout = element("p.readout", { role: "status" }, `Tap the chart for its values. Dates are in ${run.zone}.`);
  chart.append(cursor);
  chart.onpointerdown = chart.onpointermove = (event) => {
    const share = Math.min(Math.max((event.clientX - chart.getBoundingClientRect().x - LEFT) / span, 0), 0.99999);
    for (const [name, value] of Object.entries({ x1: LEFT + share * span, x2: LEFT + share * span, visibility: "visible" })) cursor.setAttribute(name, value);
    readout.classList.add("tapped");
    readout.textContent = valuesAt(run, share, ((NARROWEST + 1) / span) * run.seconds);
  };
  const any = (key) => Object.values(services).some((service) => service[key].length);
  const keys = legend({
    spot: "Spot",
    "on-demand": any("on_demand_spells") && "On-Demand",
    desired: "desired",
    outage: any("outages") && "no task",
    drought: droughts.length && "drought",
    backlog: hasBacklog && "jobs waiting",
    alarm: Object.keys(alarms).length && "in ALARM",
  });
  holder.replaceChildren(keys, chart, readout, holder.querySelector("details") ?? spellList(run));
}

function spellsOf({ course }) {
  const named = (what, spells) => spells.map(([start, end]) => ({ what, start, end }));
  const ofServices = Object.entries(course.services).flatMap(([name, service]) => [
    ...named(`${name} had no task`, service.outages),
    ...named(`${name} ran On-Demand`, service.on_demand_spells),
  ]);
  return [...named("Drought", course.droughts), ...ofServices].sort((a, b) => a.start - b.start);
}

// `reach` is how far from the finger a short spell may lie, in seconds.
function valuesAt(run, share, reach) {
  const { services, alarms, backlog } = run.course;
  const [t, slice] = [share * run.seconds, Math.floor(share * backlog.length)];
  const isNear = (start, end) => start - reach <= t && t <= end + reach;
  const tasks = Object.entries(services).map(
    ([name, service]) => `${name}: ${count(service.spot[slice])} Spot and ${count(service.on_demand[slice])} On-Demand of ${count(service.desired[slice])} desired.`,
  );
  const spells = spellsOf(run).filter(({ start, end }) => isNear(start, end));
  const slices = Math.ceil((reach / run.seconds) * backlog.length);
  const waiting = Math.max(...backlog.slice(Math.max(slice - slices, 0), slice + slices + 1));
  const firing = Object.keys(alarms).filter((name) => alarms[name].some((spell) => isNear(...spell)));
  return [
    `${dateOf(run, t)}, averaged over ${duration(run.seconds / backlog.length)}.`,
    ...tasks,
    waiting && `Up to ${counted(waiting, "job")} waiting about then.`,
    ...spells.slice(0, 4).map(({ what, start, end }) => `${what} for ${duration(end - start)} from ${dateOf(run, start)}.`),
    spells.length > 4 && `And ${spells.length - 4} more, listed below.`,
    firing.length && `In ALARM: ${firing.join(", ")}.`,
  ].filter(Boolean).join(" ");
}

function spellList(run) {
  const spells = spellsOf(run);
  const rows = element("table.ruled.spells");
  const more = element("button.control", { onclick: addRows });
  function addRows() {
    for (const { what, start, end } of spells.slice(rows.rows.length, rows.rows.length + ROWS_AT_ONCE)) {
      rows.append(element("tr", {}, ...[dateOf(run, start), what, duration(end - start)].map((text) => element("td", {}, text))));
    }
    more.hidden = rows.rows.length === spells.length;
    more.textContent = `Show more (${count(spells.length - rows.rows.length)} left)`;
  }
  addRows();
  const summary = element("summary", {}, `Droughts, outages and On-Demand spells (${count(spells.length)})`);
  return element("details", { open: spells.length <= 8, hidden: !spells.length }, summary, rows, more);
}
