"""What a dbt template can see and call: macros, `ref`, `adapter` and the rest of the context."""
