"""Compare a frame with the map: what is seen again, what is missing, what is new and what has moved."""
