"""From audio to feature vectors, and back."""
