"""Labelled sets, image folders, videos and simulated scenes."""
