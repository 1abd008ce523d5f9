# Model-labelled, from reading each mutant. One is harmful if, with its testbed's figures, it can lose, strand or never
# finish a job, or be killed. `causes` are those that would lead its author to the mistake.
minimal/worker.py:11:0 drop:
  harmful: It has no signal handler.
  causes: [no-handler]
minimal/worker.py:11:0 skip-wait:
  harmful: It has no signal handler.
  causes: [no-handler]
minimal/worker.py:15:69 lengthen:
  harmful: SQS refuses a wait of over 20 s.
  causes: [unhandled-error]
minimal/worker.py:15:69 shorten:
  harmless: A shorter poll only costs more calls.
minimal/worker.py:16:8 drop:
  harmless: The pause only stands for work, and the result is still stored before the delete.
minimal/worker.py:16:8 skip-wait:
  harmless: The pause only stands for work, and the result is still stored before the delete.
minimal/worker.py:16:8 swap:
  harmless: The pause only stands for work, and the result is still stored before the delete.
minimal/worker.py:16:19 lengthen:
  harmless: The pause only stands for work, and the result is still stored before the delete.
minimal/worker.py:16:19 shorten:
  harmless: The pause only stands for work, and the result is still stored before the delete.
minimal/worker.py:17:8 drop:
  harmful: It deletes jobs that it never stored.
minimal/worker.py:17:8 skip-wait:
  harmful: Nothing makes the delete wait for the result, though in practice the result wins.
  causes: [delete-before-work]
minimal/worker.py:18:8 drop:
  harmful: It never deletes.
  causes: [never-deleted]
minimal/worker.py:18:8 swallow:
  harmless: The message comes back, as it did when the error was raised.
recipes/boto3/worker.py:18:4 drop:
  harmful: Its handler does nothing.
  causes: [works-on-after-stop]
recipes/boto3/worker.py:22:4 drop:
  harmless: The pause only stands for work, and the result is still stored before the delete.
recipes/boto3/worker.py:22:4 skip-wait:
  harmless: The pause only stands for work, and the result is still stored before the delete.
recipes/boto3/worker.py:22:4 swap:
  harmless: The pause only stands for work, and the result is still stored before the delete.
recipes/boto3/worker.py:22:15 lengthen:
  harmless: The pause only stands for work, and the result is still stored before the delete.
recipes/boto3/worker.py:22:15 shorten:
  harmless: The pause only stands for work, and the result is still stored before the delete.
recipes/boto3/worker.py:23:4 drop:
  harmful: It deletes jobs that it never stored.
recipes/boto3/worker.py:23:4 skip-wait:
  harmful: Nothing makes the delete wait for the result, though in practice the result wins.
  causes: [delete-before-work]
recipes/boto3/worker.py:26:0 drop:
  harmful: It has no signal handler.
  causes: [no-handler]
recipes/boto3/worker.py:26:0 skip-wait:
  harmful: It has no signal handler.
  causes: [no-handler]
recipes/boto3/worker.py:28:92 shorten:
  harmless: A shorter poll only costs more calls.
recipes/boto3/worker.py:31:8 drop:
  harmless: It finishes its batch, which takes 3 s of a 115 s stopTimeout.
recipes/boto3/worker.py:32:12 drop:
  harmful: It exits without having released the rest of its batch.
  causes: [prefetch-abandoned]
recipes/boto3/worker.py:32:12 skip-wait:
  harmful: It exits without having released the rest of its batch.
  causes: [prefetch-abandoned]
recipes/boto3/worker.py:32:12 swallow:
  harmless: The message comes back, as it did when the error was raised.
recipes/boto3/worker.py:32:12 swap:
  harmful: It exits without having released the rest of its batch.
  causes: [prefetch-abandoned]
recipes/boto3/worker.py:32:70 lengthen:
  harmful: It exits without having released the rest of its batch.
  causes: [prefetch-abandoned]
recipes/boto3/worker.py:33:12 drop:
  harmless: It does a job that it has released, which is a duplicate and no gap. The suite warns.
recipes/boto3/worker.py:35:12 drop:
  harmful: It deletes jobs that it never stored.
recipes/boto3/worker.py:35:12 skip-wait:
  harmful: It deletes while the job runs on a thread.
  causes: [delete-before-work]
recipes/boto3/worker.py:35:12 swallow:
  harmless: Only a body that is not JSON can fail here, and a worker may drop that.
recipes/boto3/worker.py:39:12 drop:
  harmful: It never deletes.
  causes: [never-deleted]
recipes/boto3/worker.py:39:12 skip-wait:
  harmful: It may exit before its delete is sent.
  causes: [done-not-deleted]
recipes/boto3/worker.py:39:12 swallow:
  harmless: The message comes back, as it did when the error was raised.
recipes/sqs-consumer/worker.js:5:21 lengthen:
  harmful: SQS refuses a wait of over 20 s.
recipes/sqs-consumer/worker.js:5:21 shorten:
  harmless: A shorter poll only costs more calls.
recipes/sqs-consumer/worker.js:6:28 lengthen:
  harmless: The wait still covers a poll and a job, and is under stopTimeout.
recipes/sqs-consumer/worker.js:6:28 shorten:
  harmless: The wait still covers a poll and a job, and is under stopTimeout.
recipes/sqs-consumer/worker.js:12:67 lengthen:
  harmless: The wait still covers a poll and a job, and is under stopTimeout.
recipes/sqs-consumer/worker.js:12:72 lengthen:
  harmless: The wait still covers a poll and a job, and is under stopTimeout.
recipes/sqs-consumer/worker.js:12:72 shorten:
  harmful: It exits with its poll open.
  causes: [abandoned-poll]
recipes/sqs-consumer/worker.js:15:4 drop:
  harmless: The pause only stands for work, and the result is still stored before the delete.
recipes/sqs-consumer/worker.js:15:4 skip-wait:
  harmless: The pause only stands for work, and the result is still stored before the delete.
recipes/sqs-consumer/worker.js:15:4 swap:
  harmless: The pause only stands for work, and the result is still stored before the delete.
recipes/sqs-consumer/worker.js:15:16 lengthen:
  harmless: The pause only stands for work, and the result is still stored before the delete.
recipes/sqs-consumer/worker.js:15:16 shorten:
  harmless: The pause only stands for work, and the result is still stored before the delete.
recipes/sqs-consumer/worker.js:16:4 drop:
  harmful: It deletes jobs that it never stored.
recipes/sqs-consumer/worker.js:21:0 drop:
  harmless: At worst an error from SQS ends the task, and its message comes back.
recipes/sqs-consumer/worker.js:21:0 swap:
  harmless: The order of setting up makes no difference.
recipes/sqs-consumer/worker.js:22:0 swap:
  harmless: The order of setting up makes no difference.
recipes/sqs-consumer/worker.js:23:0 drop:
  harmless: Node exits by itself once the consumer has stopped.
recipes/sqs-consumer/worker.js:23:0 swap:
  harmless: The order of setting up makes no difference.
recipes/sqs-consumer/worker.js:24:0 swap:
  harmless: The order of setting up makes no difference.
recipes/sqs-consumer/worker.js:25:0 drop:
  harmful: It never polls.
long-jobs/worker.py:14:63 lengthen:
  harmful: A job takes ten times the `max_duration` that the testbed states.
  causes: [hung]
long-jobs/worker.py:14:63 shorten:
  harmless: The pause only stands for work, and the result is still stored before the delete.
long-jobs/worker.py:14:72 lengthen:
  harmless: Only a killed task's job waits longer. A stopped one's is still released.
long-jobs/worker.py:14:76 lengthen:
  harmful: Its drain outlasts stopTimeout.
  causes: [drain-overruns]
long-jobs/worker.py:14:76 shorten:
  harmless: It releases its job sooner.
long-jobs/worker.py:22:4 drop:
  harmful: Its handler does nothing.
  causes: [works-on-after-stop]
long-jobs/worker.py:27:8 drop:
  harmful: It neither extends nor releases.
  causes: [prefetch-abandoned, exit-before-drain, lease-too-short]
long-jobs/worker.py:27:8 skip-wait:
  harmful: It exits without having released its job.
  causes: [prefetch-abandoned, exit-before-drain]
long-jobs/worker.py:38:12 drop:
  harmful: It has no heartbeat.
  causes: [lease-too-short]
long-jobs/worker.py:38:12 swallow:
  harmless: The message comes back, as it did when the error was raised.
long-jobs/worker.py:41:4 drop:
  harmful: It crashes on every job.
  causes: [unhandled-error]
long-jobs/worker.py:41:4 skip-wait:
  harmful: In a drain it joins a thread that has not started, and crashes.
  causes: [drain-crashed]
long-jobs/worker.py:45:8 skip-wait:
  harmless: The join that follows waits for it.
long-jobs/worker.py:45:8 swap:
  harmful: It waits for a heartbeat that it has not stopped.
  causes: [hung, heartbeat-outlives-job]
long-jobs/worker.py:46:8 skip-wait:
  harmful: A beat that is on its way at the drain's deadline can undo the release.
long-jobs/worker.py:52:8 drop:
  harmful: Its drain outlasts stopTimeout.
  causes: [drain-overruns]
long-jobs/worker.py:53:12 drop:
  harmful: Its drain outlasts stopTimeout.
  causes: [drain-overruns]
long-jobs/worker.py:54:8 drop:
  harmless: The pause only stands for work, and the result is still stored before the delete.
long-jobs/worker.py:54:8 skip-wait:
  harmless: The pause only stands for work, and the result is still stored before the delete.
long-jobs/worker.py:54:19 shorten:
  harmless: The pause only stands for work, and the result is still stored before the delete.
long-jobs/worker.py:55:4 drop:
  harmful: It deletes jobs that it never stored.
long-jobs/worker.py:55:4 skip-wait:
  harmful: Nothing makes the delete wait for the result, though in practice the result wins.
  causes: [delete-before-work]
long-jobs/worker.py:60:4 drop:
  harmful: It crashes on every job.
  causes: [unhandled-error]
long-jobs/worker.py:60:4 swap:
  harmful: It crashes on every job.
  causes: [unhandled-error]
long-jobs/worker.py:62:4 drop:
  harmful: It never deletes.
  causes: [never-deleted]
long-jobs/worker.py:63:8 drop:
  harmful: It never deletes.
  causes: [never-deleted]
long-jobs/worker.py:63:8 swallow:
  harmless: The message comes back, as it did when the error was raised.
long-jobs/worker.py:65:8 drop:
  harmful: It exits without having released its job.
  causes: [prefetch-abandoned, exit-before-drain]
long-jobs/worker.py:65:8 skip-wait:
  harmful: It exits without having released its job.
  causes: [prefetch-abandoned, exit-before-drain]
long-jobs/worker.py:65:8 swallow:
  harmless: The message comes back, as it did when the error was raised.
long-jobs/worker.py:68:0 drop:
  harmful: It has no signal handler.
  causes: [no-handler]
long-jobs/worker.py:68:0 skip-wait:
  harmful: It has no signal handler.
  causes: [no-handler]
long-jobs/worker.py:71:73 lengthen:
  harmful: SQS refuses a wait of over 20 s.
long-jobs/worker.py:71:73 shorten:
  harmless: A shorter poll only costs more calls.
long-jobs/worker.py:72:12 drop:
  harmful: It does nothing with a message.
long-jobs/worker.py:72:12 skip-wait:
  harmful: It exits while jobs run on threads.
  causes: [exit-before-drain]
long-jobs/worker.py:72:12 swallow:
  harmless: The message comes back, as it did when the error was raised.
long-jobs/worker.py:75:8 skip-wait:
  harmless: Only the pause after an error changes.
long-jobs/worker.py:75:19 lengthen:
  harmless: Only the pause after an error changes.
long-jobs/worker.py:75:19 shorten:
  harmless: Only the pause after an error changes.
probe-node/corrected.js:6:17 lengthen:
  harmless: The drain still ends within the lease and stopTimeout.
probe-node/corrected.js:6:60 shorten:
  harmless: The testbed sets this figure.
probe-node/corrected.js:11:2 drop:
  harmful: It fails at start-up.
probe-node/corrected.js:12:4 drop:
  harmful: Its drain has no deadline.
  causes: [drain-overruns]
probe-node/corrected.js:12:19 drop:
  harmful: Its drain has no deadline.
  causes: [drain-overruns]
probe-node/corrected.js:17:0 drop:
  harmless: The metadata still stops it within 5 s. The suite warns.
probe-node/corrected.js:17:0 swap:
  harmless: The order of setting up makes no difference.
probe-node/corrected.js:18:0 drop:
  harmless: SIGTERM still stops it. The metadata was only a second way to hear of that.
probe-node/corrected.js:18:0 swallow:
  harmless: SIGTERM still stops it. The metadata was only a second way to hear of that.
probe-node/corrected.js:25:2 drop:
  harmful: It never deletes.
  causes: [never-deleted]
probe-node/corrected.js:25:6 skip-wait:
  harmful: It deletes without waiting for the results.
  causes: [delete-before-work]
probe-node/corrected.js:25:47 skip-wait:
  harmful: It may exit before its delete is sent.
  causes: [done-not-deleted]
probe-node/corrected.js:26:7 drop:
  harmful: It does not release a job that outlasts the drain.
  causes: [exit-before-drain]
probe-node/corrected.js:26:21 swallow:
  harmless: The message comes back, as it did when the error was raised.
probe-node/corrected.js:33:20 skip-wait:
  harmful: It spins, and no poll is ever sent.
probe-node/corrected.js:34:4 drop:
  harmful: It does nothing with a message.
probe-node/corrected.js:34:17 drop:
  harmful: It does nothing with a message.
probe-node/corrected.js:34:17 skip-wait:
  harmful: It exits without waiting for its job or its release.
  causes: [prefetch-abandoned, exit-before-drain]
probe-node/corrected.js:34:17 swallow:
  harmless: The message comes back, as it did when the error was raised.
probe-node/corrected.js:37:4 drop:
  harmless: Only the pause after an error changes.
probe-node/corrected.js:37:4 skip-wait:
  harmless: Only the pause after an error changes.
probe-node/corrected.js:40:0 drop:
  harmful: A timer keeps it alive after the drain. The cause's text must say that it had nothing left to do.
  causes: [drain-overruns]
probe-node/probe.js:12:26 lengthen:
  harmless: The pause only stands for work, and the result is still stored before the delete.
probe-node/probe.js:12:26 shorten:
  harmless: The pause only stands for work, and the result is still stored before the delete.
probe-node/probe.js:13:27 lengthen:
  harmless: SIGTERM still stops it. The metadata was only a second way to hear of that.
probe-node/probe.js:19:10 skip-wait:
  harmful: It opens polls without end, and reads none.
probe-node/probe.js:33:2 skip-wait:
  harmful: It deletes without waiting for the results.
  causes: [delete-before-work]
probe-node/probe.js:38:24 skip-wait:
  harmless: SIGTERM still stops it. The metadata was only a second way to hear of that.
probe-node/probe.js:39:4 drop:
  harmless: SIGTERM still stops it. The metadata was only a second way to hear of that.
probe-node/probe.js:41:2 drop:
  harmless: SIGTERM still stops it. The metadata was only a second way to hear of that.
probe-node/probe.js:46:2 drop:
  harmless: The pause only stands for work, and the result is still stored before the delete.
probe-node/probe.js:55:2 swallow:
  harmless: The reply's status is still checked.
probe-node/probe.js:55:2 swap:
  harmless: The reply's status is still checked.
probe/worker.py:25:17 lengthen:
  harmless: Only the results' names change.
probe/worker.py:42:8 swallow:
  harmless: That line cannot raise.
probe/worker.py:47:16 drop:
  harmless: SIGTERM still stops it. The metadata was only a second way to hear of that.
probe/worker.py:52:12 skip-wait:
  harmful: It starts threads without end.
probe/worker.py:74:12 skip-wait:
  harmful: It may exit before its delete is sent.
  causes: [done-not-deleted]
probe/worker.py:77:12 skip-wait:
  harmful: It exits before its release is sent.
  causes: [exit-before-drain]
probe/worker.py:77:12 swallow:
  harmless: The message comes back, as it did when the error was raised.
probe/worker.py:84:12 drop:
  harmless: It spins where it slept, to the same end.
probe/worker.py:104:4 drop:
  harmful: It fails at start-up.
probe/worker.py:109:4 skip-wait:
  harmless: The metadata still stops it within 5 s. The suite warns.
probe/worker.py:111:8 drop:
  harmless: SIGTERM still stops it. The metadata was only a second way to hear of that.
probe/worker.py:111:8 skip-wait:
  harmless: The thread still starts.
orders/worker.py:24:82 lengthen:
  harmless: The timeout is still shorter than the lease.
orders/worker.py:29:8 skip-wait:
  harmful: It has no signal handler.
  causes: [no-handler]
orders/worker.py:32:93 lengthen:
  harmful: SQS refuses a wait of over 20 s.
orders/worker.py:36:35 shorten:
  harmless: Only the pause after an error changes.
orders/worker.py:58:8 drop:
  harmless: The pause only stands for work, and the result is still stored before the delete.
orders/worker.py:74:53 shorten:
  harmless: A charge that times out is repeated with the same key.
orders/worker.py:78:8 skip-wait:
  harmful: It deletes without waiting for the commit.
  causes: [delete-before-work, error-acknowledged]
orders/worker.py:82:12 swallow:
  harmless: The next line fails instead, and the message comes back.
