"""Timings, beside the last release and beside peers. They need a machine with nothing else to do."""
