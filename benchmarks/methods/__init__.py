"""The accuracy of single methods, beside their peers and their papers. Nothing here is timed."""
