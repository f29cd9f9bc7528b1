"""From a source and settings to a fitted model."""
