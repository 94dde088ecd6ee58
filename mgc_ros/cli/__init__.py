"""The `mgc` command: one module for each subcommand."""
