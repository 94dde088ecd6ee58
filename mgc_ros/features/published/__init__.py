"""The thesis's signature: VFH, an RGB histogram and PHOG."""
