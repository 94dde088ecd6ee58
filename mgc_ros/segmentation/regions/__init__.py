"""Step 2: cut what stands on the table into small regions that each lie on one object."""
