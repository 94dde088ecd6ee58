"""The frozen dataclasses that the stages hand to each other."""
