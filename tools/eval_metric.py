#!/usr/bin/env python
"""`ait-osd score`, where MMDetection users look for it."""

import sys

from ait_osd.cli import main

if __name__ == "__main__":
    sys.exit(main(["score", *sys.argv[1:]]))
