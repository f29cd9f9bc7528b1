"""How each library does a job. A library is imported only in the process that times it."""
