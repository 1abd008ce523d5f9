// Shows what the address names: the overview, or a trace.

const sources = new Map(
  [...document.querySelectorAll("script[data-name]")].map((script) => [script.dataset.name, script]),
);
const overview = document.getElementById("overview");
const notice = element("div.notice", { role: "alert", hidden: true });
const viewer = new Viewer(
  [...sources].map(([name, script]) => [name, script.dataset.verdict]),
  go,
);
const overviewTitle = document.title;
let openTrace = null;
let overviewScroll = 0;

// Small steps replace the address, so that Back undoes a choice and not a keystroke.
function go(changes, replaces = false) {
  const { place, lane, log } = viewer.view;
  const known = { lane: lane?.id, log: place.log === log ? log : null }; // what was missing is dropped
  writeAddress({ ...place, ...known, ...addressOfMoment(viewer.view), ...changes }, replaces);
  showTrace();
}

function addressOfMoment({ entry, line, t }) {
  return { event: entry?.number, line: line && `${line.log}:${line.number}`, t: entry || line ? null : t };
}

async function follow() {
  const { scenario } = readAddress();
  const script = sources.get(scenario);
  if (!script)
    return showOverview(
      scenario === undefined ? [] : [`This report has no trace of a scenario named \`${scenario}\`.`],
    );
  if (openTrace?.name !== scenario) {
    const picture = await readData(script);
    if (readAddress().scenario !== scenario) return; // the reader has moved on meanwhile
    openTrace = new Trace(scenario, script.dataset.verdict, picture);
  }
  showTrace();
}

function showTrace() {
  const place = readAddress();
  // A link to a scenario alone opens on its worst finding.
  const worst =
    Object.keys(place).length === 1 && openTrace.headlines.find(({ tone }) => tone === "fail" || tone === "warn");
  const view = resolve(openTrace, worst ? { ...place, lane: worst.lane, event: worst.event } : place);
  if (!view.missing.length) writeAddress({ ...view.place, ...addressOfMoment(view) }, true);
  if (!overview.hidden) {
    overviewScroll = scrollY;
    scrollTo(0, 0);
  }
  switchTo(viewer.root, `${openTrace.name}: ${overviewTitle}`, view.missing);
  viewer.show(view);
}

function showOverview(missing) {
  const returns = overview.hidden;
  switchTo(overview, overviewTitle, missing);
  if (returns) scrollTo(0, missing.length ? 0 : overviewScroll);
}

function switchTo(shown, title, missing) {
  for (const part of [overview, viewer.root]) part.hidden = part !== shown;
  document.title = title;
  notice.hidden = !missing.length;
  notice.replaceChildren(...missing.map((text) => element("p", {}, ...prose(text))));
  if (shown.firstChild !== notice) shown.prepend(notice);
}

// Results that were downloaded or moved lie beside this page, and no longer where the command says.
function addMovedCommand(command) {
  const here = decodeURIComponent(location.pathname).replace(/\/[^/]*$/, "");
  if (location.protocol !== "file:" || !command.dataset.out || here === command.dataset.out) return;
  const path = `${here}/${command.dataset.scenario}`;
  const quoted = /^[\w/.@%+=:,-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
  const moved = element("code.command", {}, `spotdrill replay ${quoted} -f spotdrill.yaml`);
  command.parentElement.append(
    element("div.moved", {}, element("span.dim", {}, "If the results moved with this page: "), moved),
  );
}

for (const command of overview.querySelectorAll(".command")) {
  command.after(copyButton("Copy", () => command.textContent));
  addMovedCommand(command);
}
overview.after(viewer.root);
addEventListener("hashchange", follow);
follow();
