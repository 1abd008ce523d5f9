// Counts over time: stacked areas, with a y axis and the values at the chosen moment.

const PLOT_HEIGHT = 36;

const seriesClass = (name) => `series-${name.toLowerCase().replace(/\W|_/g, "-")}`;

// Each series with its count at a time.
function valuesAt({ times, stacks, desired }, t) {
  const index = countWhile(times, (time) => time <= t) - 1;
  const values = Object.entries(stacks).map(([name, counts]) => [name, counts[index] ?? 0]);
  return desired.length ? [...values, ["desired", desired.findLast(([time]) => time <= t)?.[1] ?? 0]] : values;
}

function drawValues(chart, t) {
  const value = ([name, number]) =>
    element(`span.value.${seriesClass(name)}`, {}, element("b", {}, count(number)), ` ${name}`);
  return valuesAt(chart, t).map(value);
}

// The running totals of the stacks, and the axis's top: an even number, so that its middle is a whole one.
function stacked(chart) {
  let totals = chart.times.map(() => 0);
  const layers = Object.entries(chart.stacks).map(([name, counts]) => [
    name,
    (totals = totals.map((below, n) => below + counts[n])),
  ]);
  const peak = totals.concat(chart.desired.map(([, number]) => number)).reduce((a, b) => Math.max(a, b), 1);
  const unit = 2 * 10 ** Math.max(String(peak).length - 2, 0);
  return { layers: layers.reverse(), top: Math.ceil(peak / unit) * unit };
}

function drawYAxis(chart) {
  const { top } = (chart.stacked ??= stacked(chart));
  return element("div.y-axis", {}, ...[top, top / 2, 0].map((number) => element("span", {}, count(number))));
}

function drawChart(chart, sight) {
  const { layers, top } = (chart.stacked ??= stacked(chart));
  const y = (number) => (PLOT_HEIGHT * (1 - number / top)).toFixed(1);

  // Where many changes fall on one pixel, the highest is drawn, so that no peak is lost.
  function steps(times, counts) {
    let next = countWhile(times, (time) => time <= sight.t(sight.left));
    let path = `M0 ${y(counts[next - 1] ?? 0)}`;
    for (let x = 0; x < sight.right - sight.left; x++) {
      const [until, first] = [sight.t(sight.left + x + 1), next];
      let highest = 0;
      for (; times[next] <= until; next++) highest = Math.max(highest, counts[next]);
      if (next > first) path += `H${x}V${y(highest)}H${x + 1}V${y(counts[next - 1])}`;
    }
    return `${path}H${sight.right - sight.left}`;
  }

  const rule = (number) => svg("path", { class: "rule", d: `M0 ${y(number)}H${sight.right - sight.left}` });
  const areas = layers.map(([name, totals]) =>
    svg("path", { class: `area ${seriesClass(name)}`, d: `${steps(chart.times, totals)}V${PLOT_HEIGHT}H0Z` }),
  );
  const wanted = [0, 1].map((column) => chart.desired.map((point) => point[column]));
  const desired = chart.desired.length ? [svg("path", { class: "desired", d: steps(...wanted) })] : [];
  const drawing = svg(
    "svg",
    { width: sight.right - sight.left, height: PLOT_HEIGHT },
    ...[top, top / 2, 0].map(rule),
    ...areas,
    ...desired,
  );
  drawing.style.left = `${sight.left}px`;
  return [drawing];
}
