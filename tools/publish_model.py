#!/usr/bin/env python
"""`ait-osd publish`, beside the other tools."""

import sys

from ait_osd.cli import main

if __name__ == "__main__":
    sys.exit(main(["publish", *sys.argv[1:]]))
