"""How each kind of node reaches the database. Control flow is here; SQL text is in `macros/`."""
