import os
import time

from sqs_listener import SqsListener


class Store(SqsListener):
    def handle_message(self, body, attributes, message_attributes):
        time.sleep(0.5)
        print("stored", body["id"])


Store("jobs", queue_url=os.environ["QUEUE_URL"], endpoint_name=os.environ["ENDPOINT"], interval=1).listen()
