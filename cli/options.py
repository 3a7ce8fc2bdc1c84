"""Options that several commands share."""

import click

data_option = click.option("--data", default="episodes.zarr", metavar="STORE", help="The store of episodes.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
