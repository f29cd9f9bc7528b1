"""What a table's model says about each column, as numbers, curves and sentences."""
