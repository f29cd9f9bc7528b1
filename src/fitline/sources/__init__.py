"""Where rows come from. Every source folds a task over its blocks of rows."""
