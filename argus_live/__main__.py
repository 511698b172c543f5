"""`python -m argus_live` is `argus`."""

from argus_live.cli.main import main

main()
