"""Acoustic models, the graphs built from them, and search over those graphs."""
