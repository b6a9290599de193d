#!/usr/bin/env python
"""`ait-osd diagnose`, beside the other tools."""

import sys

from ait_osd.cli import main

if __name__ == "__main__":
    sys.exit(main(["diagnose", *sys.argv[1:]]))
