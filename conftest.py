"""Hides any GPU from the tests, before PyTorch is imported. `make test-gpu` runs tests/devices on the real one."""

import os

if not os.environ.get("AIT_OSD_TEST_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
