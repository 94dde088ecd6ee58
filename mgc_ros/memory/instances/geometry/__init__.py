"""Poses, fused clouds and tests against a frame's depth, on plain arrays."""
