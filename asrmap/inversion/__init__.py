"""Articulatory inversion and its speaker normalisation."""
