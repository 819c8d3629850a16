"""Detections, pixel formats and geometry. Needs only NumPy, OpenCV and Pillow."""
