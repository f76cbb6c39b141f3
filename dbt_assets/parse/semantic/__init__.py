"""The semantic layer. Nothing queries it here, but it is part of the graph and the manifest."""
