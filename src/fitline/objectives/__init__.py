"""What a solver sees: a value, a gradient and curvature, but never a row."""
