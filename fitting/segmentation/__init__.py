"""Fit the two models of `mgc_ros/segmentation/merging/`: "same object" and "is an object"."""
