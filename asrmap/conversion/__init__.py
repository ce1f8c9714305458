"""Joint-density mapping, and voice and accent conversion."""
