#!/usr/bin/env python
"""`ait-osd browse`, where MMDetection users look for it."""

import sys

from ait_osd.cli import main

if __name__ == "__main__":
    sys.exit(main(["browse", *sys.argv[1:]]))
