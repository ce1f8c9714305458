"""The files of HTK: models, configurations, parameter files and label files."""
