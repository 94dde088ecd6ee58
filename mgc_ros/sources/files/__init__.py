"""Read frame folders, point-cloud files and CSV tables, and estimate the mask of a crop that has none."""
