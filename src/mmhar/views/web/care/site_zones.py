"""Changing one zone in the site file, while its other settings and its comments stay as they are."""

import math
import re
import threading
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Comment, Table, Whitespace

from mmhar.errors import InputError
from mmhar.files import replacing
from mmhar.live.site import load_site
from mmhar.room import Zone
from mmhar.views.drawing.room_picture import zones_of

KeyedZone = tuple[str, Zone]  # With its key in a sensor's table, such as "rest_zones".

_BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"
_REMOVED = "mmhar removes this heading"
_editing = threading.Lock()


def change_zone(path: Path, table: str, old: KeyedZone | None, new: KeyedZone | None) -> None:
    """Put `new` in the place of `old` in `[sensors.table]`. Either may be None, to add or to remove."""
    with _editing:
        zones = zones_of(load_site(path).sensor(table).room)
        if old and old not in zones:
            raise InputError(f"{path}: that zone has been changed since this page was opened")
        if new and new[0] == "bounds" and any(each[0] == "bounds" and each != old for each in zones):
            raise InputError("the room has bounds already; edit those")
        target = path.resolve()
        text = target.read_bytes().decode()
        try:
            document: Any = tomlkit.parse(text.removeprefix(_BOM))
            index = [zone for key, zone in zones if key == old[0]].index(old[1]) if old else 0
            _edit(document["sensors"][table], old and old[0], index, new)
            changed = re.sub(rf"(?m)^.*# {_REMOVED}\r?\n?", "", tomlkit.dumps(document))
        except (TOMLKitError, ValueError) as error:
            raise InputError(f"{path}: cannot be changed from here: {error}") from None
        if "\r\n" in text:
            changed = changed.replace("\r\n", "\n").replace("\n", "\r\n")
        with replacing(target) as scratch:
            scratch.touch()
            scratch.chmod(target.stat().st_mode)
            scratch.write_bytes((_BOM * text.startswith(_BOM) + changed).encode())
            try:
                load_site(scratch)
            except InputError as error:
                raise InputError(str(error).removeprefix(f"{scratch}: ")) from None


def _edit(sensor: Any, old_key: str | None, index: int, new: KeyedZone | None) -> None:
    if old_key:
        holder, place = (sensor, old_key) if old_key == "bounds" else (sensor[old_key], index)
        if new and new[0] == old_key:
            _fill(holder[place], new[1])
            return
        if isinstance(holder[place], Table) and not holder[place].is_super_table():
            # To tomlkit, the comments above the next table belong to this one, so only its own lines go.
            for key in list(holder[place]):
                del holder[place][key]
            holder[place].comment(_REMOVED)
        else:
            del holder[place]
    if new:
        key, zone = new
        entry = tomlkit.table() if isinstance(sensor.get(key), AoT) else tomlkit.inline_table()
        _fill(entry, zone)
        if key == "bounds":
            _add(sensor, key, entry)
        elif key not in sensor:
            zones = tomlkit.array().multiline(True)
            zones.append(entry)
            _add(sensor, key, zones)
        else:
            if isinstance(entry, Table):
                entry.trivia.indent = "\n"
                last = sensor[key][-1].value.body
                entry.value.body.extend(last[(end := _end_of_keys(last, len(last))) :])
                del last[end:]
            sensor[key].append(entry)


def _add(table: Any, key: str, value: Any) -> None:
    """Add a key after the table's others. tomlkit puts it after the comments that head the next table."""
    table[key] = value
    if isinstance(table, Table):
        body = table.value.body
        place = next(index for index, (_, item) in enumerate(body) if item is value)
        body.insert(_end_of_keys(body, place), body.pop(place))


def _end_of_keys(body: list[Any], place: int) -> int:
    while place and isinstance(body[place - 1][1], Comment | Whitespace):
        place -= 1
    return place


def _fill(entry: Any, zone: Zone) -> None:
    heights = list(zone.z) if all(map(math.isfinite, zone.z)) else None
    for key, value in {"name": zone.name, "x": list(zone.x), "y": list(zone.y), "z": heights}.items():
        if not value:
            entry.pop(key, None)
        elif entry.get(key) != value:
            entry[key] = value
