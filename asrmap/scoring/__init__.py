"""Pronunciation scores."""
