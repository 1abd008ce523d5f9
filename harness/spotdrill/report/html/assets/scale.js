// Time's place on the screen, as a share of the timeline's width.

const BRIEF_SECONDS = 0.05; // shorter gaps between events keep their true proportions
const TICK_PIXELS = 64; // the least between two
const ROUND_SECONDS = [
  86400, 21600, 7200, 3600, 1800, 600, 300, 120, 60, 30, 10, 5, 2, 1, 0.5, 0.1, 0.05, 0.01, 0.005, 0.001,
];

// A squeezed gap grows with the logarithm of its length, so that a 12-hour lease leaves room for a 50 ms job.
function timeScale(trace, isSqueezed) {
  const [times, places] = [[0], [0]];
  const news = isSqueezed ? trace.entries.filter((entry) => entry.shape !== "visibility") : []; // heartbeats are quiet
  for (const t of [...news.map((entry) => entry.t), Math.max(trace.end, 0.001)]) {
    if (t <= times.at(-1)) continue;
    places.push(places.at(-1) + Math.log1p((t - times.at(-1)) / BRIEF_SECONDS));
    times.push(t);
  }
  const shares = places.map((place) => place / places.at(-1));
  const between = (from, to) => (value) => {
    const n = Math.min(Math.max(countWhile(from, (each) => each <= value) - 1, 0), from.length - 2);
    return to[n] + ((value - from[n]) / (from[n + 1] - from[n])) * (to[n + 1] - to[n]);
  };
  return { isSqueezed, share: between(times, shares), time: between(shares, times) };
}

function evenTicks(sight) {
  const least = (sight.t(sight.width) * TICK_PIXELS) / sight.width;
  const step = ROUND_SECONDS.findLast((seconds) => seconds >= least) ?? Math.ceil(least / 86400) * 86400;
  const first = Math.ceil(sight.t(sight.left) / step);
  return Array.from({ length: Math.floor(sight.t(sight.right) / step) - first + 1 }, (_, n) => (first + n) * step);
}

// The roundest time near each of some evenly spaced places.
function unevenTicks(sight) {
  const [ticks, spacing] = [new Set(), 1.6 * TICK_PIXELS];
  for (let x = sight.left - (sight.left % spacing); x < sight.right; x += spacing) {
    const [from, to] = [sight.t(x), sight.t(x + spacing - TICK_PIXELS)];
    const step = ROUND_SECONDS.find((seconds) => Math.ceil(from / seconds) * seconds <= to);
    ticks.add(step ? Math.ceil(from / step) * step : +from.toFixed(3));
  }
  return [...ticks];
}

// The part of a track that is in sight, in pixels. Only that part is drawn, and at most one thing for each pixel.
class Sight {
  constructor(scale, width, left, right) {
    Object.assign(this, { scale, width, left: Math.max(left, 0), right: Math.min(right, width) });
  }

  x(t) {
    return this.scale.share(t) * this.width;
  }

  t(x) {
    return this.scale.time(Math.min(Math.max(x / this.width, 0), 1));
  }

  // `items` start with their time and their end. Of those of one kind that cover the same pixels, the first is kept.
  visible(items, kindOf) {
    const [from, to, taken] = [this.t(this.left - 10), this.t(this.right + 10) + 0.001, new Set()];
    return items.filter((item) => {
      if (item[0] > to || item[1] < from) return false;
      const key = `${kindOf(item)} ${Math.round(this.x(item[0]) / 2)} ${Math.round(this.x(item[1]) / 2)}`;
      return !taken.has(key) && taken.add(key);
    });
  }

  place(made, from, to) {
    const left = to === undefined ? this.x(from) : Math.max(this.x(from), this.left - 10);
    made.style.left = `${left}px`;
    if (to !== undefined) made.style.width = `${Math.min(this.x(to), this.right + 10) - left}px`;
    return made;
  }
}
