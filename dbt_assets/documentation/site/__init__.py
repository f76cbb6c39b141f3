"""The documentation site: one HTML file, with the project's data and the code in `browser/`."""
