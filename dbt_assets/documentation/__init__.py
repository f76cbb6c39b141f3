"""What a project is, for people: its catalog, its column lineage and its site."""
