"""`python -m lowsky`, which is how `lowsky up` starts each service."""

from lowsky.cli.main import app

app(prog_name="lowsky")
