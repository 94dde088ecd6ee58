"""One module for each subcommand of `mgc`, with `configure(parser)` and `run(args)`."""
