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
