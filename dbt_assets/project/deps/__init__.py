"""Packages: what a project lists, and resolving, fetching and installing them."""
