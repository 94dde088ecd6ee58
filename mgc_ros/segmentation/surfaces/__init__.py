"""Step 1: find the planes, choose the table, and measure each pixel's height above it."""
