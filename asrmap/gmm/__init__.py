"""Gaussian mixtures: the type, its likelihoods, statistics and updates."""
