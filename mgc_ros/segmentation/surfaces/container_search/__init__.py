"""Third: find trays, bins and totes by their rims."""
