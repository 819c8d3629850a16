"""Model files, the back ends that run them, and the Detector."""
