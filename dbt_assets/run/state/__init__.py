"""What an earlier invocation left, ours or dbt's: selecting by it, and deferring to it."""
