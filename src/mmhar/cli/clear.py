"""`mmhar clear`."""

from typing import Annotated

import typer

from mmhar.cli import live_options as shared
from mmhar.cli.console import JsonFlag, print_json, say, stdout


def clear(
    sensor: Annotated[str, typer.Argument(metavar="SENSOR", help="The sensor's name, or its room's.")],
    state: shared.StateFolder = None,
    site_file: shared.SiteFile = None,
    as_json: JsonFlag = False,
) -> None:
    """End a sensor's alarms, whether `live` is running or not. Look in the room first."""
    from mmhar.cli.running import open_site, state_folder
    from mmhar.live.names import printable
    from mmhar.live.outputs.lines import describe_event
    from mmhar.live.store.clearing import clear_alarms

    events = clear_alarms(state_folder(state, open_site(site_file)), sensor)
    for event in events:
        if as_json:
            print_json(vars(event))
        else:
            stdout.print(describe_event(event), soft_wrap=True)
    if not events:
        say(f"{printable(sensor)} has no alarm")
