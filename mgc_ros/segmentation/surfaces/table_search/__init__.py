"""First: find the frame's planes, and choose and measure the table among them."""
