"""Models side by side, as journals print them."""

from fitline.journal.model_table import ModelTable

__all__ = ["ModelTable"]
