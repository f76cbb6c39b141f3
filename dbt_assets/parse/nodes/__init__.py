"""Parsing one node: rendering its code to find what it refers to, and checking its config."""
