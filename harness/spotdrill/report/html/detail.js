// Below the lanes: the chosen lane's events, beside the log that they link to.

const LOG_PAGE = 200; // lines on each side of the chosen one
const MOST_MENTIONS = 50;

function showDetail(parent, picture, lane) {
  const logPane = element("div.log");
  const link = (task, line) =>
    element("button.link", { onclick: () => showLog(logPane, picture.logs, task, line) }, `${task}.log:${line}`);
  const row = (when, ...content) => element("tr", {}, element("td", {}, when), element("td", {}, ...content));

  const linked = lane.marks.filter(([, , , task, line]) => line && picture.logs[task]);
  const rows = lane.marks.map((mark) => {
    const [t, text, , task, line] = mark;
    return row(`${t.toFixed(2)}s`, `${text} `, ...(linked.includes(mark) ? [link(task, line)] : []));
  });
  const places = linked.map(([, , , task, line]) => [task, line]);
  if (picture.jobs.includes(lane)) {
    for (const [task, line, text] of mentions(picture.logs, lane.name)) {
      if (places.some((it) => it[0] === task && it[1] === line)) continue;
      rows.push(row("log", link(task, line), ` ${text.slice(0, 120)}`));
      places.push([task, line]);
    }
  }
  const about = [lane.note, ...(lane.findings ?? [])].filter(Boolean).join("; ");
  const title = element("h3", {}, `${lane.name} `, element("span.dim", {}, about));
  const moments = element("div.scrolls", {}, element("table.moments", {}, ...rows));
  parent.replaceChildren(element("div.events", {}, title, moments), logPane);

  const holder = lane.spans.map(([, , , task]) => task).find((task) => picture.logs[task]);
  const [task, line] = places[0] ?? [picture.logs[lane.name] ? lane.name : holder];
  if (task) showLog(logPane, picture.logs, task, line);
}

function mentions(logs, id) {
  const holding = ([task, { lines }]) => lines.filter(([, text]) => text.includes(id)).map((it) => [task, ...it]);
  return Object.entries(logs).flatMap(holding).slice(0, MOST_MENTIONS);
}

// With no `line`, it opens on the log's end.
function showLog(pane, logs, task, line) {
  const { lines, total } = logs[task];
  const middle = lastNotAbove(lines.map(([number]) => number), line ?? total);
  const [from, to] = [Math.max(middle - LOG_PAGE, 0), middle + LOG_PAGE];
  const more = (text, index) => element("button.link", { onclick: () => showLog(pane, logs, task, lines[index][0]) }, text);
  const rows = lines.slice(from, to).flatMap(([number, text], n) => {
    const gap = number - (lines[from + n - 1]?.[0] ?? 0) - 1;
    const shown = element(number === line ? "div.line.chosen" : "div.line", {}, element("b", {}, number), element("span", {}, text));
    return gap ? [element("div.dim", {}, `${gap} lines are only in the file`), shown] : [shown];
  });
  if (from > 0) rows.unshift(more("Earlier lines", from));
  if (to < lines.length) rows.push(more("Later lines", to));
  const body = element("div.scrolls", { tabIndex: 0 }, ...(total ? rows : [element("div.dim", {}, "It printed nothing.")]));
  const part = lines.length < total ? `${lines.length.toLocaleString("en")} of ${total.toLocaleString("en")} lines` : "";
  pane.replaceChildren(element("h3", {}, `logs/${task}.log `, element("span.dim", {}, part)), body);
  body.scrollTop = (body.querySelector(".chosen")?.offsetTop ?? body.scrollHeight) - body.clientHeight / 2;
}
