// A worker on sqs-consumer. Left to its defaults, stop() reports "stopped" with a poll or a job still open.
const { setTimeout: sleep } = require('node:timers/promises');
const { Consumer } = require('sqs-consumer');

const POLL_SECONDS = 5;
const LONGEST_JOB_SECONDS = 3;

const consumer = Consumer.create({
  queueUrl: process.env.QUEUE_URL,
  waitTimeSeconds: POLL_SECONDS,
  // Long enough for the open poll and the job that it may bring, and shorter than stopTimeout.
  pollingCompleteWaitTimeMs: (POLL_SECONDS + LONGEST_JOB_SECONDS + 2) * 1000,
  async handleMessage(message) {
    const job = JSON.parse(message.Body);
    await sleep(300);
    console.log('stored', job.id);
    return message; // which has it deleted
  },
});

consumer.on('error', (error) => console.error(error.message));
consumer.on('processing_error', (error) => console.error(error.message));
consumer.on('stopped', () => process.exit(0));
process.on('SIGTERM', () => consumer.stop()); // not { abort: true }, which abandons the poll
consumer.start();
