"""The entry point. A spawned process cannot import functions from a package's `__main__`, so they are in `runner`."""

import sys

from benchmarks.breadth.runner import main

main(sys.argv[1:])
