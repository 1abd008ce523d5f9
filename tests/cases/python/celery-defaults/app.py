import os
import sys
import time

from celery import Celery

app = Celery("app", broker=os.environ["ENDPOINT"].replace("http://", "sqs://"))


@app.task(name="store")
def store(job):
    time.sleep(1)
    print("stored " + job)


if __name__ == "__main__":
    for job in sys.argv[1:]:
        store.delay(job)
