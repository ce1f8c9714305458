"""Models of the Montreal Forced Aligner."""
