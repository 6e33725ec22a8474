"""Select and pre-annotate a batch: the same as `pal select`."""

import sys

from pal.cli import main

if __name__ == "__main__":
    sys.exit(main(["select", *sys.argv[1:]]))
