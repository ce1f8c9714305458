"""Passes over transcribed speech that align, recognise, adapt and train."""
