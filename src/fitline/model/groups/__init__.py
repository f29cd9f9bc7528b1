"""A model for each group of rows: `fitline.fit(..., by="store")`."""
