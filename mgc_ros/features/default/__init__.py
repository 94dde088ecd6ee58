"""The default signature and its blocks: colour, texture, size, shape and outline."""
