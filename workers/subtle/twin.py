"""Each worker here is its own fixed twin when it is given `--fixed`, so that the mistake is the only difference."""

import os
import sys
import urllib.request

FIXED = "--fixed" in sys.argv


def store(id):
    urllib.request.urlopen(os.environ["RESULTS_URL"], id.encode(), timeout=5).close()
