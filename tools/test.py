#!/usr/bin/env python
"""`ait-osd test`, where MMDetection users look for it."""

import sys

from ait_osd.cli import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
