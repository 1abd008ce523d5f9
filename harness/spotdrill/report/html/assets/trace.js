// One scenario's picture, indexed for the questions that the panes ask of it.
// A moment has a time `t` and an `order`, which is a line of the history: much can happen at one time.

const ALL_LOGS = "*";
const TURNING_POINTS = new Set(["strike", "signal", "metadata", "end", "drought", "omitted"]);

const byOrder = (a, b) => a.order - b.order || a.t - b.t;

class Trace {
  constructor(name, verdict, picture) {
    Object.assign(this, picture, { name, verdict });
    this.logs = new Map(Object.entries(picture.logs).map(([log, saved]) => [log, indexLog(log, saved)]));
    this.isTimed = [...this.logs.values()].every((log) => log.is_timed);
    for (const lane of this.lanes) {
      const isPlain = ["task", "job", "scenario"].includes(lane.group);
      const log = { task: lane.name, function: `function-${lane.name}` }[lane.group];
      Object.assign(lane, { id: isPlain ? lane.name : `${lane.group}:${lane.name}`, entries: [] });
      lane.log = this.logs.has(log) ? log : null;
    }
    this.entries = picture.entries.map(([number, t, text, shape, indexes, line]) => {
      const entry = { number, order: number, t, text, shape, line, lanes: indexes.map((index) => this.lanes[index]) };
      for (const lane of entry.lanes) lane.entries.push(entry);
      return entry;
    });
    this.turningPoints = this.entries.filter((entry) => TURNING_POINTS.has(entry.shape));
    this.jobs = this.inGroup("job");
    this.droughts = this.inGroup("scenario").flatMap((lane) => lane.spans);
  }

  inGroup(group) {
    return this.lanes.filter((lane) => lane.group === group);
  }

  lane(id) {
    return this.lanes.find((lane) => lane.id === id);
  }

  whyNoLane(id) {
    if (this.jobs.length === this.job_count) return `This scenario has no job or task named \`${id}\`.`;
    const share = `${count(this.jobs.length)} of the scenario's ${count(this.job_count)} jobs`;
    return `\`${id}\` is not in this page, which holds ${share}. All are in history.jsonl.`;
  }

  // A job's own events, and what befell the tasks that had it. With no lane, every event.
  entriesAbout(lane) {
    if (!lane) return this.entries;
    const holders = new Set(lane.group === "job" ? lane.entries.filter(isOwn).flatMap(tasksOf) : []);
    const bearsOnIt = (entry) => entry.lanes.some((each) => holders.has(each)) || isAboutAll(entry);
    return [...new Set([...lane.entries, ...this.turningPoints.filter(bearsOnIt)])].sort(byOrder);
  }

  momentOfEntry(entry) {
    return { entry, t: entry?.t ?? 0, order: entry?.order ?? 0 };
  }

  // A line with no time of its own stands at the last one that has.
  momentOfLine(line) {
    const timed = this.logs.get(line.log).lines.findLast((each) => each.number <= line.number && each.t !== null);
    return { line, t: timed?.t ?? 0, order: timed?.order ?? 0 };
  }

  momentAt(t) {
    return { t, order: this.entries[countWhile(this.entries, (entry) => entry.t <= t) - 1]?.order ?? 0 };
  }

  // The log that explains a moment: for a job, that of the task which had it then.
  logFor(lane, { entry, line, order }) {
    if (lane?.log) return lane.log;
    if (!lane && this.isTimed) return ALL_LOGS;
    if (line) return line.log;
    const own = (lane?.entries ?? this.entries).filter((each) => logOf(each) && (isOwn(each) || lane?.group !== "job"));
    const nearest = own[Math.max(countWhile(own, (each) => each.order <= order) - 1, 0)];
    const isAboutAnother = entry && tasksOf(entry).length === 1 && logOf(entry);
    return isAboutAnother || (nearest && logOf(nearest)) || (this.isTimed ? ALL_LOGS : [...this.logs.keys()][0]);
  }
}

const tasksOf = (entry) => entry.lanes.filter((lane) => lane.group === "task");
const logOf = (entry) => entry.lanes.find((lane) => lane.log)?.log;
const isOwn = (entry) => entry.shape !== "strike";
const isAboutAll = (entry) => entry.lanes.every((lane) => lane.group === "scenario");

function indexLog(log, { lines, total, is_timed }) {
  const indexed = lines.map(([number, text, t, after], index) => {
    const skipped = number - (lines[index - 1]?.[0] ?? 0) - 1;
    return { log, number, text, t, order: after === null ? null : after + 0.5, skipped };
  });
  return { lines: indexed, total, is_timed };
}

// A span lasts up to its end, and one that the scenario's end cuts off includes it.
const covers = (trace, span, t) => span[0] <= t && (t < span[1] || span[1] >= trace.end);

// Times are exact to the millisecond, and read alike at any length: 3.250s, 7m00.000s, 2h00m05.100s.
function clockTime(t) {
  const milliseconds = Math.round(t * 1000);
  const [hours, minutes] = [Math.floor(milliseconds / 3600000), Math.floor(milliseconds / 60000) % 60];
  const seconds = ((milliseconds % 60000) / 1000).toFixed(3);
  if (milliseconds < 120000) return `${(milliseconds / 1000).toFixed(3)}s`;
  return `${hours ? `${hours}h${String(minutes).padStart(2, "0")}` : minutes}m${seconds.padStart(6, "0")}s`;
}
