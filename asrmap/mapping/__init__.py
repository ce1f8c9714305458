"""Cross-lingual mapping of acoustic models, after Huerta."""
