"""A Celery worker on SQS. Run as a script, it sends one job."""

import os
import sys
import time

from celery import Celery

app = Celery("tasks", broker=os.environ["BROKER_URL"])
app.conf.update(
    task_acks_late=True,  # by default the message is deleted before the task starts
    broker_transport_options={"wait_time_seconds": 5},
)


@app.task(name="store")
def store(job):
    time.sleep(0.3)
    print(f"stored {job}")  # one argument, since Celery logs each on a line of its own


if __name__ == "__main__":
    store.delay(sys.argv[1])
