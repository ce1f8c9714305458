"""Fusing the models of two accents (He, "Acoustic Model Fusion Method of British and American Compatible Mode")."""
