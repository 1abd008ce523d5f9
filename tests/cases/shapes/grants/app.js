// In the shape of usdigitalresponse/usdr-gost's grants consumer: EventBridge events, ten at a time, each upserted into
// PostgreSQL and then deleted. A batch that arrives after SIGTERM is left to its visibility timeout.
const { SQS } = require("@aws-sdk/client-sqs");
const { Pool } = require("pg");

const sqs = new SQS();
const QueueUrl = process.env.EVENTS_QUEUE_URL;
const pool = new Pool({ connectionString: process.env.POSTGRES_URL }).on("error", console.error);
let isStopping = false;
process.on("SIGTERM", () => (isStopping = true));

async function save({ Body, ReceiptHandle }) {
  const { id, title } = JSON.parse(Body).detail.opportunity;
  try {
    await pool.query("insert into grants values ($1, $2) on conflict (id) do update set title = $2", [id, title]);
  } catch (error) {
    return console.error(`grant ${id} was not saved: ${error.message}`);
  }
  await sqs.deleteMessage({ QueueUrl, ReceiptHandle });
}

async function main() {
  while (!isStopping) {
    const { Messages = [] } = await sqs.receiveMessage({ QueueUrl, WaitTimeSeconds: 20, MaxNumberOfMessages: 10 });
    if (!isStopping) await Promise.all(Messages.map(save));
  }
}

main().then(() => process.exit());
