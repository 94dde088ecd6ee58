"""Single-object tracking from one box: a correlation filter, checked by an online fern detector."""
