"""The benchmarks, which write docs/results.md. `page.py` lists them."""
