"""What has to be set for the tests before PyTorch is imported or a process is started."""

import os
import signal

if not os.environ.get("AIT_OSD_TEST_GPU"):  # `make test-gpu` runs tests/devices on the real one
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"

# A shell starts a background job with Ctrl-C ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
