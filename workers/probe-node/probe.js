// What both forms of the worker share: the queue, the probing and the task's metadata.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';

const { QUEUE_URL, RESULTS_URL, SERVERS_URL, ECS_CONTAINER_METADATA_URI_V4 } = process.env;
const PROBE_TIMEOUT_MS = 8000;
const STAND_IN_PROBE_MS = 200;
const METADATA_PERIOD_MS = 5000;

const sqs = new SQSClient({});

export async function receive() {
  const poll = new ReceiveMessageCommand({ QueueUrl: QUEUE_URL, WaitTimeSeconds: 5, MaxNumberOfMessages: 1 });
  return (await sqs.send(poll)).Messages?.[0];
}

export function remove({ ReceiptHandle }) {
  return sqs.send(new DeleteMessageCommand({ QueueUrl: QUEUE_URL, ReceiptHandle }));
}

export function release({ ReceiptHandle }) {
  return sqs.send(new ChangeMessageVisibilityCommand({ QueueUrl: QUEUE_URL, ReceiptHandle, VisibilityTimeout: 0 }));
}

// A batch holds up to 20 servers, which are probed at once.
export async function probeBatch(message) {
  const { items } = JSON.parse(message.Body);
  await Promise.all(items.map(async (server) => store({ server, up: await isUp(server), at: new Date() })));
}

export function watchMetadata(onStopped) {
  const look = async () => {
    const task = await (await fetch(`${ECS_CONTAINER_METADATA_URI_V4}/task`)).json();
    if (task.DesiredStatus === 'STOPPED') onStopped();
  };
  setInterval(() => look().catch((error) => console.error('metadata:', error.message)), METADATA_PERIOD_MS);
}

// With no servers to reach, as in the testbed, a probe only takes the time of one.
async function isUp(server) {
  if (!SERVERS_URL) return sleep(STAND_IN_PROBE_MS, true);
  const request = fetch(`${SERVERS_URL}/${encodeURIComponent(server)}`, {
    signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
  });
  return request.then((reply) => reply.ok).catch(() => false);
}

async function store(result) {
  const reply = await fetch(RESULTS_URL, { method: 'POST', body: JSON.stringify(result) });
  await reply.arrayBuffer();
  if (!reply.ok) throw new Error(`storing ${result.server} gave ${reply.status}`);
}
