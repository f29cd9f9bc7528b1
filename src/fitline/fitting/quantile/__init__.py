"""A quantile fit is a linear programme, which is solved exactly."""
