// The timeline's rows and its cursor. Only the rows in sight exist, so the number of jobs costs nothing.

const HEIGHTS = { heading: 22, lane: 24, chart: 74 };
const GROUPS = {
  service: "Services",
  alarm: "Alarms",
  function: "Functions",
  machine: "State machines",
  task: "Tasks",
  job: "Jobs",
};
const MOST_ZOOM = 4096;

const zoomOf = (place) => Math.min(Math.max(+place.zoom || 1, 1), MOST_ZOOM);
// Charts mislead on an uneven axis.
const isSqueezed = ({ trace, place }) => (place.scale ? place.scale === "squeezed" : !trace.charts.length);

class Timeline {
  constructor(go) {
    this.go = go;
    this.drawn = new Map();
    this.axis = element("div.track", { onclick: (click) => this.pick(click) });
    this.time = element("div.label");
    this.backdrop = element("div.backdrop");
    this.cursor = element("i.cursor");
    this.body = element("div.rows");
    this.sheet = element("div.sheet", {}, element("div.row.axis", {}, this.time, this.axis), this.body);
    this.scroller = element(
      "div.lanes",
      { tabIndex: 0, ariaLabel: "Timeline", onscroll: () => this.paint() },
      this.sheet,
    );
    new ResizeObserver(() => this.view && this.paint()).observe(this.scroller);
  }

  show(view) {
    const before = this.view;
    const hasChanged = (read) => !before || before.trace !== view.trace || read(before) !== read(view);
    this.view = view;
    if (hasChanged(isSqueezed)) this.scale = timeScale(view.trace, isSqueezed(view));
    if (hasChanged(({ place }) => place.find || "")) this.layOut();
    this.sheet.style.width = `${zoomOf(view.place) * 100}%`;
    this.time.replaceChildren(element("b", {}, clockTime(view.t)));
    if (hasChanged(({ lane }) => lane)) this.revealLane();
    this.revealMoment(hasChanged(({ place }) => zoomOf(place)));
    this.paint();
  }

  layOut() {
    const { trace, place } = this.view;
    const wanted = (place.find ?? "").trim().toLowerCase();
    const matches = (lane) => !wanted || aboutLane(lane).toLowerCase().includes(wanted);
    const rowsOf = (group) =>
      trace
        .inGroup(group)
        .filter(matches)
        .map((lane) => ({ type: "lane", lane }));
    const [services, ...others] = Object.entries(GROUPS).map(([group, name]) => {
      const [rows, total] = [rowsOf(group), group === "job" ? trace.job_count : trace.inGroup(group).length];
      const text = `${name}: ${rows.length < total ? `${count(rows.length)} of ` : ""}${count(total)}`;
      const isCut = group === "job" && trace.jobs.length < total;
      const note = isCut && `This page holds ${count(trace.jobs.length)}. The rest are only in history.jsonl.`;
      return total ? [{ type: "heading", text, note }].concat(rows) : [];
    });
    const charts = wanted ? [] : trace.charts.map((chart) => ({ type: "chart", chart }));
    this.rows = rowsOf("scenario").concat(services, charts, ...others);
    let top = 0;
    for (const row of this.rows) {
      row.top = top;
      top += HEIGHTS[row.type];
    }
    this.body.style.height = `${top + 4}px`;
    this.scroller.style.height = `min(${top + 32}px, var(--lanes-height))`; // the reader may drag it larger
    this.drawn.clear();
    this.body.replaceChildren(this.backdrop, element("div.backdrop", {}, this.cursor));
    this.scroller.scrollTop = 0;
  }

  revealLane() {
    const { scrollTop, clientHeight } = this.scroller;
    const top = this.view.lane && this.rows.find((row) => row.lane === this.view.lane)?.top;
    if (top < scrollTop || top + 2 * HEIGHTS.lane > scrollTop + clientHeight)
      this.scroller.scrollTop = top - clientHeight / 2;
  }

  revealMoment(centres) {
    const sight = this.sight();
    const [x, room] = [sight.x(this.view.t), this.scroller.clientWidth - this.axis.offsetLeft];
    if (centres || x < sight.left || x > sight.right) this.scroller.scrollLeft = x - room / 2;
  }

  sight() {
    const { scrollLeft, clientWidth } = this.scroller;
    return new Sight(this.scale, this.axis.clientWidth, scrollLeft, scrollLeft + clientWidth - this.axis.offsetLeft);
  }

  paint() {
    const { trace, lane, t } = this.view;
    const { scrollTop, clientHeight } = this.scroller;
    const sight = this.sight();
    const first = Math.max(countWhile(this.rows, (row) => row.top < scrollTop) - 4, 0);
    const last = Math.min(countWhile(this.rows, (row) => row.top < scrollTop + clientHeight) + 3, this.rows.length - 1);
    for (const [index, made] of this.drawn) {
      if (index >= first && index <= last) continue;
      this.drawn.delete(index);
      made.remove();
    }
    // Rows stay in order in the document, which is the order that the Tab key takes.
    for (let index = first, previous = this.backdrop; index <= last; previous = this.drawn.get(index++)) {
      const row = this.rows[index];
      if (!this.drawn.has(index)) previous.after(this.drawn.set(index, this.drawRow(row)).get(index));
      const made = this.drawn.get(index);
      made.classList.toggle("chosen", Boolean(lane) && row.lane === lane);
      made.querySelector(".values")?.replaceChildren(...drawValues(row.chart, t));
      if (row.type === "heading") continue;
      redraw(made.querySelector(".track"), sight, () =>
        row.lane ? drawLane(trace, row.lane, sight) : drawChart(row.chart, sight),
      );
    }
    redraw(this.backdrop, sight, () => drawBackdrop(trace, sight));
    redraw(this.axis, sight, () => drawAxis(trace, sight));
    this.sheet.style.setProperty("--sight", `${this.scroller.clientWidth}px`);
    sight.place(this.cursor, t);
  }

  drawRow({ type, top, lane, chart, text, note }) {
    const row = element(`div.row.${type}`);
    Object.assign(row.style, { top: `${top}px`, height: `${HEIGHTS[type]}px` });
    const track = element("div.track", { onclick: (click) => this.pick(click, lane) });
    if (lane) {
      const onclick = () => this.go({ lane: lane.id, log: null, ...NO_MOMENT });
      const remark = element("small", {}, lane.findings?.join(", ") ?? lane.note);
      row.append(
        element(
          lane.failed ? "button.label.failed" : "button.label",
          { title: aboutLane(lane), onclick },
          lane.name,
          remark,
        ),
        track,
      );
    } else if (chart) {
      const caption = element("div.caption", {}, element("span", {}, chart.name), element("span.values"));
      row.append(caption, element("div.label", {}, drawYAxis(chart)), track);
    } else {
      row.append(element("div.caption", {}, element("span", {}, text), note && element("span.dim", {}, note)));
    }
    return row;
  }

  // A click on a mark chooses its event, and any other the time under it.
  pick({ clientX, target }, lane) {
    const t = this.sight().t(clientX - this.axis.getBoundingClientRect().left);
    const moment = target.entry ? { event: target.entry.number } : { t: Math.floor(t * 1000) / 1000 };
    this.go({ ...NO_MOMENT, ...moment, ...(lane && { lane: lane.id, log: null }) });
  }
}

const aboutLane = (lane) => [lane.name, lane.note, lane.findings?.join(", ")].filter(Boolean).join("; ");

// Only when the sight has moved, so that a tooltip stays and a vertical scroll costs little.
function redraw(parent, sight, draw) {
  if (["scale", "width", "left", "right"].every((key) => parent.sight?.[key] === sight[key])) return;
  parent.sight = sight;
  parent.replaceChildren(...draw());
}
