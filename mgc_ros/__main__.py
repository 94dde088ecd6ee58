"""`python -m mgc_ros` is `mgc`."""

from mgc_ros.cli.main import main

raise SystemExit(main())
