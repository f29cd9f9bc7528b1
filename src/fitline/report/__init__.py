"""One self-contained HTML page about a fit, to hand over."""

from fitline.report.page import write_report

__all__ = ["write_report"]
