"""`python -m fitline` is the `fitline` command."""

import sys

from fitline.cli import main

if __name__ == "__main__":
    sys.exit(main())
