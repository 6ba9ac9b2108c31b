"""Run as a program when a command died while it was using the servers of the home given as the argument."""

import sys
from pathlib import Path

from payecho_pipeline.stack.sharing import stop_unused

if __name__ == "__main__":
    stop_unused(Path(sys.argv[1]))
