"""`python -m bellmap` is the `bellmap` command."""

import sys

from bellmap.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
