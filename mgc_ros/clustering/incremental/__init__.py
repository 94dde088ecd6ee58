"""`partial_fit`: keep the samples seen so far, and label new ones without growing everything again."""
