"""The correlation-based earth mover's distance (CEMD) between histograms, exact and greedy."""
