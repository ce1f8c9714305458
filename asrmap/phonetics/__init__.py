"""Phone sets, phonological similarity and lexicons."""
