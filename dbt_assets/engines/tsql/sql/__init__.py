"""T-SQL as text: reading it, and the few statements and rewrites that the engine needs."""
