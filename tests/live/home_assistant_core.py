"""Home Assistant's core with only MQTT and automations, and no listener. It has an environment of its own.

    python home_assistant_core.py CONFIG_FOLDER BROKER_PORT

It prints a line of JSON for each change of state, each `told` event and each warning. Each line that it
reads is the id of a button to press. The folder holds automations.json and the blueprints.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path
from types import MappingProxyType

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.const import __version__
from homeassistant.setup import async_setup_component


def say(**fields):
    print(json.dumps(fields, default=str), flush=True)


class Warnings(logging.Handler):
    def emit(self, record):
        say(warning=self.format(record), logger=record.name)


@core.callback
def on_state(event):
    state = event.data["new_state"]
    say(
        entity=event.data["entity_id"],
        state=state and state.state,
        attributes=dict(state.attributes) if state else {},
    )


async def main(folder, port):
    logging.getLogger().addHandler(Warnings(logging.WARNING))
    hass = core.HomeAssistant(str(folder))
    loader.async_setup(hass)
    hass.config.skip_pip = True
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components.update({"http", "file_upload", "websocket_api"})
    hass.bus.async_listen("state_changed", on_state)
    hass.bus.async_listen("told", core.callback(lambda event: say(told=event.data["message"])))
    automations = json.loads((folder / "automations.json").read_text())
    assert await async_setup_component(hass, "automation", {"automation": automations})
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="loopback",
        data={"broker": "127.0.0.1", "port": port, "protocol": "5"},
        options={},
        source="user",
        version=1,
        minor_version=2,
        unique_id=None,
        discovery_keys=MappingProxyType({}),
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)
    await hass.async_start()
    say(started=__version__)
    while button := (await asyncio.to_thread(sys.stdin.readline)).strip():
        await hass.services.async_call("button", "press", {"entity_id": button}, blocking=True)
    await hass.async_stop()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
