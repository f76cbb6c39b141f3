"""Checks that stop a build before it loses, doubles or alters stored rows."""
