"""Label images from another segmenter, read from files or messages."""
