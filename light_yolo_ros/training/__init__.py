"""Training, export and quantisation. Needs the `train` extra."""
