// The probe worker with the faults of published.js mended.
import { setTimeout as sleep } from 'node:timers/promises';
import { probeBatch, receive, release, remove, watchMetadata } from './probe.js';

// Well inside both the visibility timeout and stopTimeout, so that a release still counts.
const DRAIN_MS = 1000 * Number(process.env.DRAIN_SECONDS ?? 20);

let stopping = false;
let stop;
const drainOver = new Promise((resolve) => {
  stop = () => {
    if (!stopping) setTimeout(resolve, DRAIN_MS, false);
    stopping = true;
  };
});

process.on('SIGTERM', stop);
watchMetadata(stop);

async function handle(message) {
  const stored = probeBatch(message).then(
    () => true,
    (error) => console.error('batch failed:', error.message),
  );
  if (await Promise.race([stored, drainOver])) await remove(message);
  else if (stopping) await release(message);
  // Otherwise it comes back after its visibility timeout, and in the end goes to the dead-letter queue.
}

while (!stopping) {
  try {
    // The poll always runs to its end, since SQS would go on serving one that was abandoned.
    const message = await receive();
    if (message) await (stopping ? release(message) : handle(message));
  } catch (error) {
    console.error('SQS:', error.message);
    await sleep(1000);
  }
}
process.exit(0);
