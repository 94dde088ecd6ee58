"""The online tracker, the boosted classifier and pLSA view clusters."""
