// The probe worker as its design was published, faults and all. corrected.js mends them.
import { setTimeout as sleep } from 'node:timers/promises';
import { probeBatch, receive, release, remove, watchMetadata } from './probe.js';

// Fault: the visibility timeout is also 90 s and began earlier, so the release always comes too late.
const DRAIN_MS = 90_000;

const inFlight = new Set();
let stopping = false;

// Fault: the signal and the metadata can each start this.
async function shutDown() {
  stopping = true;
  const deadline = Date.now() + DRAIN_MS;
  while (inFlight.size > 0 && Date.now() < deadline) await sleep(100);
  await Promise.all([...inFlight].map(release));
  // Fault: an idle worker gets here with its long poll open, and that poll hides the next message.
  process.exit(0);
}

process.on('SIGTERM', shutDown);
watchMetadata(shutDown);

while (!stopping) {
  const message = await receive();
  if (!message) continue;
  inFlight.add(message);
  // Fault: a malformed message or a failed write ends the process.
  await probeBatch(message);
  await remove(message);
  inFlight.delete(message);
}
