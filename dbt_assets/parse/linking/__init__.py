"""What needs every node at once: resolving references, and checks across files."""
