"""The `fitline` command. Results go to standard output, and all else to standard error."""

from fitline.cli.running import main

__all__ = ["main"]
