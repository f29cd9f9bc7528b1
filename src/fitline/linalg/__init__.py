"""Arrays, matrices and factorisations. Nothing here knows about regression."""
