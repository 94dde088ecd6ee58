"""Labelled and made-up inputs, for the benchmarks and the fitting scripts."""
