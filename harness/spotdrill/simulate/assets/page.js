// Cost against the worst wait, and which run is open. The address names that run, so a link shows the same.

const data = await readData(document.getElementById("data"));
const sections = [...document.querySelectorAll(".scenario")];
const WAITS = [0, 1, 10, 30, 60, 300, 900, 1800, 3600, 7200, 6 * 3600, DAY, 4 * DAY, 14 * DAY, 60 * DAY, 365 * DAY, 3650 * DAY];

// Waits run from seconds to days, so their axis is logarithmic.
function drawChoice(figure, { setups, cheapest, wait_limit_seconds: limit }) {
  const hasWaits = setups.some((setup) => setup.worst_wait_seconds !== null);
  const harm = (setup) => (hasWaits ? (setup.worst_wait_seconds ?? 0) : setup.worst_downtime_seconds);
  const [width, height, left, bottom] = [Math.min(Math.max(figure.clientWidth, 200), 760), 290, 46, 250];
  const costs = setups.map((setup) => setup.mean_cost);
  const step = roundUp((Math.max(...costs) - Math.min(...costs) || costs[0]) / (width > 500 ? 6 : 3), [1, 2, 5, 10]);
  const [low, high] = [Math.floor(Math.min(...costs) / step), Math.floor(Math.max(...costs) / step) + 1];
  const x = (cost) => left + 12 + ((cost / step - low) / (high - low)) * (width - left - 40);
  const harms = [...setups.map(harm), ...(hasWaits && limit !== null ? [limit] : [])];
  const least = WAITS.findLast((wait) => wait <= Math.min(...harms));
  const most = WAITS.find((wait) => wait > least && wait >= Math.max(...harms));
  const y = (wait) => bottom - 10 - ((Math.log1p(wait) - Math.log1p(least)) / (Math.log1p(most) - Math.log1p(least))) * (bottom - 30);

  const title = `Cost against the worst ${hasWaits ? "wait" : "downtime"}`;
  const chart = svg("svg", { width, height, role: "group", "aria-label": title });
  let below = Infinity;
  for (const wait of WAITS.filter((wait) => wait >= least && wait <= most)) {
    if (below - y(wait) < 20) continue;
    below = y(wait);
    chart.append(svg("line", { class: "grid", x1: left, x2: width, y1: y(wait), y2: y(wait) }));
    chart.append(svg("text", { x: left - 6, y: y(wait) + 4, "text-anchor": "end" }, duration(wait)));
  }
  if (harms.length > setups.length) {
    chart.append(svg("line", { class: "limit", x1: left, x2: width, y1: y(limit), y2: y(limit) }));
    chart.append(svg("text", { x: width, y: y(limit) - 4, "text-anchor": "end" }, `late past ${duration(limit)}`));
  }
  for (let n = low; n <= high; n++) {
    const digits = Math.max(step < 1 ? 2 : 0, -Math.floor(Math.log10(step)));
    const dollars = (n * step).toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
    chart.append(svg("line", { class: "grid", x1: x(n * step), x2: x(n * step), y1: 14, y2: bottom }));
    chart.append(svg("text", { x: x(n * step), y: bottom + 15, "text-anchor": "middle" }, `$${dollars}`));
  }
  chart.append(svg("text", { x: (left + width) / 2, y: height - 6, "text-anchor": "middle" }, "mean cost"));

  const labels = []; // points that lie together share one, so that no number hides another
  const points = setups.map((setup, n) => {
    const [cx, cy] = [x(setup.mean_cost), y(harm(setup))];
    const near = labels.find((label) => Math.abs(label.cx - cx) < 22 && Math.abs(label.cy - cy) < 13);
    if (near) near.numbers.push(n + 1);
    else labels.push({ cx, cy, numbers: [n + 1] });
    const told = `${n + 1}. ${setup.label}: $${setup.mean_cost.toFixed(2)}, ${duration(harm(setup))}, passed ${setup.passes} of ${setup.runs}`;
    const point = svg("a", { class: `point ${setup.verdict}`, href: `#run-${setup.worst_run}` }, svg("title", {}, told), svg("circle", { cx, cy, r: 5 }));
    if (setup.worst_run === cheapest?.worst_run) point.append(svg("circle", { class: "halo", cx, cy, r: 9 }));
    return point;
  });
  chart.append(...points.reverse());
  for (const { cx, cy, numbers } of labels) chart.append(svg("text", { class: "name", x: cx, y: cy - 12, "text-anchor": "middle" }, numbers.join(",")));
  const has = (verdict) => setups.some((setup) => setup.verdict === verdict);
  const keys = legend({
    pass: has("pass") && "passed every time (ringed: the cheapest)",
    fail: has("fail") && "failed at least once",
    inconclusive: has("inconclusive") && "inconclusive",
  });
  figure.replaceChildren(element("figcaption", {}, title), keys, chart);
}

// Files that stand side by side are all open. Of a sweep's set-ups, one is.
function show() {
  const asked = location.hash.slice(1);
  const notice = document.getElementById("lost-link");
  notice.hidden = !asked || Object.keys(data.runs).some((number) => asked === `run-${number}`);
  notice.textContent = `This page has no "${asked}". The link may be to another simulation.`;
  sections.forEach((section, n) => {
    const decision = data.decisions[n];
    const ids = decision.setups.map((setup) => `run-${setup.worst_run}`);
    const chosen = ids.includes(asked) ? asked : `run-${(decision.cheapest ?? decision.setups[0]).worst_run}`;
    const rows = section.querySelectorAll(".setups tr:has(a)");
    rows.forEach((row, place) => {
      row.classList.toggle("chosen", ids[place] === (section.matches(".sweep") ? chosen : asked));
      row.onclick = () => (location.hash = ids[place]);
    });
    for (const figure of section.querySelectorAll(".choice")) drawChoice(figure, decision);
    for (const article of section.querySelectorAll(".run")) {
      article.hidden = section.matches(".sweep") && article.id !== chosen;
      if (!article.hidden) drawCourse(article.querySelector(".course"), data.runs[article.id.replace("run-", "")]);
    }
  });
}

function follow() {
  show();
  document.querySelector(".run:target")?.scrollIntoView();
}

let drawnAt = innerWidth; // a phone resizes as its address bar slides away, which must not clear a tapped value
addEventListener("resize", () => drawnAt !== (drawnAt = innerWidth) && show());
addEventListener("hashchange", follow);
follow();
