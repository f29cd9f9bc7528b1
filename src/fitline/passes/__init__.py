"""What one pass over the rows computes: moments, Grams, factors and samples."""
