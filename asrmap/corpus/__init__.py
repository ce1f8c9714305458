"""Utterances, their labels, and passes over them."""
