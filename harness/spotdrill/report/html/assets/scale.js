// Time's place on the screen, as a share of the timeline's width.

const BRIEF_SECONDS = 0.05; // shorter gaps between events keep their true proportions
const ROUND_SECONDS = [86400, 21600, 3600, 1800, 600, 300, 60, 30, 10, 5, 1, 0.5, 0.1, 0.05, 0.01, 0.005, 0.001];

// A squeezed gap grows with the logarithm of its length, so that a 12-hour lease leaves room for a 50 ms job.
function timeScale(trace, isSqueezed) {
  const [times, places] = [[0], [0]];
  for (const t of [...(isSqueezed ? trace.entries.map((entry) => entry.t) : []), Math.max(trace.end, 0.001)]) {
    if (t <= times.at(-1)) continue;
    places.push(places.at(-1) + Math.log1p((t - times.at(-1)) / BRIEF_SECONDS));
    times.push(t);
  }
  const shares = places.map((place) => place / places.at(-1));
  const between = (from, to) => (value) => {
    const n = Math.min(Math.max(countWhile(from, (each) => each <= value) - 1, 0), from.length - 2);
    return to[n] + ((value - from[n]) / (from[n + 1] - from[n])) * (to[n + 1] - to[n]);
  };
  return { share: between(times, shares), time: between(shares, times) };
}

// The roundest time between two.
function roundTime(from, to) {
  const step = ROUND_SECONDS.find((seconds) => Math.ceil(from / seconds) * seconds <= to);
  return step ? Math.ceil(from / step) * step : from;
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
