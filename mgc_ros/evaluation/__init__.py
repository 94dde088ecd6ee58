"""Chapter 4 of the thesis, rerun on any labelled set of crops."""
