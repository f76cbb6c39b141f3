"""The dependency graph, and selecting nodes from it."""
