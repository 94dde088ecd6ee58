"""The checks of `mgc doctor`. Each raises `InputError` with the one thing to fix."""
