"""What has to be set for the tests before PyTorch is imported or a process is started."""

import atexit
import os
import shutil
import signal
import tempfile

if not os.environ.get("AIT_OSD_TEST_GPU"):  # `make test-gpu` runs tests/devices on the real one
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"

# Every run starts with an empty feature cache of its own.
os.environ["AIT_OSD_CACHE"] = tempfile.mkdtemp(prefix="ait-osd-tests-")
os.environ.pop("AIT_OSD_CACHE_GB", None)
atexit.register(shutil.rmtree, os.environ["AIT_OSD_CACHE"], ignore_errors=True)

# The hub's HTTP client overflows now and then on a timeout of more than 24 days.
if timeout := os.environ.get("HF_HUB_ETAG_TIMEOUT"):
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(timeout), 24 * 3600))

# A shell starts a background job with Ctrl-C ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
