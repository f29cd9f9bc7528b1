"""Linear fits: by the Gram, by the rows where they are few, or by products with X."""
