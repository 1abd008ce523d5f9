// The address holds the whole view, so that reload, Back and a copied link all keep the place.

const NO_MOMENT = { event: null, line: null, t: null };

const readAddress = () =>
  location.hash.includes("=") ? Object.fromEntries(new URLSearchParams(location.hash.slice(1))) : {};

function hashOf(place) {
  const given = Object.entries(place).filter(([, value]) => value !== null && value !== undefined && value !== "");
  return `#${new URLSearchParams(given)}`;
}

function writeAddress(place, replaces) {
  const hash = hashOf(place);
  if (hash !== location.hash) history[replaces ? "replaceState" : "pushState"](null, "", hash);
}

// Turns an address into what the panes show. Whatever it names that is not there goes into `missing`.
function resolve(trace, place) {
  const missing = [];
  const lane = trace.lane(place.lane);
  if (place.lane && !lane) missing.push(trace.whyNoLane(place.lane));
  const chosenLog = place.log && (place.log === ALL_LOGS || trace.logs.has(place.log)) ? place.log : null;
  if (place.log && !chosenLog) missing.push(`This scenario has no log named \`${place.log}\`.`);
  const entries = trace.entriesAbout(lane);
  const moment = momentOf(trace, place, missing) ?? trace.momentOfEntry(openingEntry(entries, lane));
  return { trace, place, lane, entries, ...moment, log: chosenLog ?? trace.logFor(lane, moment), missing };
}

function momentOf(trace, { event, line, t }, missing) {
  if (event) {
    const entry = trace.entries[countWhile(trace.entries, ({ number }) => number < +event)];
    if (entry?.number === +event) return trace.momentOfEntry(entry);
    missing.push(`This page does not show line \`${event}\` of the scenario's history.`);
  } else if (line) {
    const [, log, number] = line.match(/^(.*):(\d+)$/) ?? [];
    const found = trace.logs.get(log)?.lines.find((each) => each.number === +number);
    if (found) return trace.momentOfLine(found);
    missing.push(`This page does not hold the log line \`${line}\`.`);
  } else if (t) {
    if (+t >= 0 && +t <= trace.end) return trace.momentAt(+t);
    missing.push(`This scenario has no moment \`${t}\`: it ends at ${duration(trace.end)}.`);
  }
  return null;
}

// Where the trouble starts: at the first fault, or else at a task's end, or else at the last of a lane that failed.
function openingEntry(entries, lane) {
  const first = (shape) => entries.find((entry) => entry.shape === shape);
  const onATask = lane && entries.find((entry) => entry.shape === "strike" && tasksOf(entry).length);
  return onATask ?? first("strike") ?? first("end") ?? entries.at(lane?.failed ? -1 : 0);
}
