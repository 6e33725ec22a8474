"""Take a corrected batch back: the same as `pal import`."""

import sys

from pal.cli import main

if __name__ == "__main__":
    sys.exit(main(["import", *sys.argv[1:]]))
