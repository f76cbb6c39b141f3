"""Properties files: the YAML that describes models, sources, tests and the rest."""
