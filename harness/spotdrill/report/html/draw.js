// Time's place on the screen, and the shapes of lanes and charts. Text reaches the page only as text nodes.

function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), { className: classes.join(" ") }, properties);
  made.append(...children);
  return made;
}

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function duration(seconds, digits = seconds < 10 ? 2 : 1) {
  if (seconds <= 120) return `${+seconds.toFixed(digits)}s`;
  const whole = Math.floor(seconds);
  const hours = Math.floor(whole / 3600);
  return `${hours ? `${hours}h` : ""}${Math.floor(whole / 60) % 60}m${+((whole % 60) + seconds - whole).toFixed(digits)}s`;
}

// The index of the last item of a sorted list that is not above `value`, or 0.
function lastNotAbove(sorted, value) {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (sorted[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

const SKIPPED_SHARE = 0.4;

// Turns seconds into a percentage of the width, and back. Skipped time is squeezed, or it would crowd out the work.
function timeScale({ skips, end }, squeezes) {
  const sum = (weigh) => skips.reduce((total, [from, to]) => total + weigh(to - from), 0);
  const room = (Math.max(end - sum((it) => it), 0.01) * SKIPPED_SHARE) / (1 - SKIPPED_SHARE);
  const stretch = room / (sum(Math.sqrt) || 1);
  const times = [0, ...skips.flat(), Math.max(end, 0.001)];
  const places = [0];
  for (let n = 1; n < times.length; n++) {
    const seconds = Math.max(times[n] - times[n - 1], 0);
    const isSqueezed = squeezes && n % 2 === 0;
    places.push(places[n - 1] + (isSqueezed ? Math.min(seconds, Math.sqrt(seconds) * stretch) : seconds));
  }
  const percentages = places.map((place) => (100 * place) / places.at(-1));
  const between = (from, to) => (value) => {
    const n = Math.min(lastNotAbove(from, value), from.length - 2);
    return to[n] + ((value - from[n]) / (from[n + 1] - from[n] || 1)) * (to[n + 1] - to[n]);
  };
  return { place: between(times, percentages), time: between(percentages, times) };
}

function placed(selector, title, scale, from, to) {
  const made = element(selector, { title });
  made.style.left = `${scale.place(from)}%`;
  if (to !== undefined) made.style.width = `${scale.place(to) - scale.place(from)}%`;
  return made;
}

function drawLane(lane, scale) {
  const spans = lane.spans.map(([from, to, state, task]) => {
    const title = `${state}${task ? ` by ${task}` : ""} for ${duration(to - from)}, from ${duration(from)}`;
    const span = placed(`i.span.${state}`, title, scale, from, to);
    if (state === "hidden") span.append(element("span", {}, `hidden ${duration(to - from)}`));
    if (task) span.append(element("span", {}, task));
    return span;
  });
  const shaped = lane.marks.filter(([, , shape]) => shape);
  return [...spans, ...shaped.map(([t, text, shape]) => placed(`i.mark.${shape}`, `${duration(t)}: ${text}`, scale, t))];
}

const seriesClass = (name) => name.toLowerCase().replace(/\W|_/g, "-");

function chartPeak({ times, stacks, desired }) {
  const totals = times.map((_, n) => Object.values(stacks).reduce((sum, counts) => sum + counts[n], 0));
  return [...totals, ...desired.map(([, count]) => count)].reduce((a, b) => Math.max(a, b), 1);
}

function drawChart(chart, scale) {
  const peak = chartPeak(chart);
  const steps = (points) => `M0 ${peak}${points.map(([t, count]) => `H${scale.place(t)}V${peak - count}`).join("")}H100`;
  let tops = chart.times.map(() => 0);
  const areas = Object.entries(chart.stacks).map(([name, counts]) => {
    tops = tops.map((below, n) => below + counts[n]);
    const outline = steps(chart.times.map((t, n) => [t, tops[n]]));
    return svg("path", { class: seriesClass(name), d: `${outline}V${peak}Z` });
  });
  const desired = chart.desired.length ? [svg("path", { class: "desired", d: steps(chart.desired) })] : [];
  const drawing = svg("svg", { viewBox: `0 0 100 ${peak}`, preserveAspectRatio: "none" }, ...areas.reverse(), ...desired);
  drawing.onpointermove = ({ clientX }) => {
    const box = drawing.getBoundingClientRect();
    const t = scale.time((100 * (clientX - box.left)) / box.width);
    const n = lastNotAbove(chart.times, t);
    const counts = Object.entries(chart.stacks).map(([name, it]) => `${t < chart.times[0] ? 0 : it[n]} ${name}`);
    drawing.parentElement.title = `${duration(t)}: ${counts.join(", ")}`;
  };
  return [drawing];
}

function drawBackdrop({ skips, faults }, scale) {
  return [
    ...skips.map(([from, to]) => placed("i.skip", "", scale, from, to)),
    ...faults.map((t) => placed("i.fault", "", scale, t)),
  ];
}
