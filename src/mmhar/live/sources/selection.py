"""From a command line and a site file to the sources to run."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from mmhar.errors import InputError
from mmhar.formats import ReadOptions
from mmhar.live.addresses import Broker, is_port, is_url, parse_broker
from mmhar.live.site import MAX_SENSORS, SensorSettings, Site
from mmhar.live.sources.feed import Source
from mmhar.live.sources.replay import ReplaySource

Sensors = list[tuple[str, SensorSettings]]


def choose_sensors(site: Site, sources: Sequence[str], sensor_name: str | None) -> Sensors:
    """The site's sensors; or, if `sources` are given, those, each with the settings that the site has for it.

    Without a site, `sensor_name` names the source, or picks one NodeNs by its id.
    """
    if not site.sensors:
        plain = [SensorSettings().changed(source=source) for source in sources]
        sensors = [(sensor_name or _name_of(each.source), each) for each in plain]
        if sensor_name and any(map(is_url, sources)):
            sensors = [(name, each.changed(id=sensor_name)) for name, each in sensors]
    else:
        known = [(sensor_name, site.sensor(sensor_name))] if sensor_name else list(site.sensors.items())
        sensors = [] if sources else known
        for source in sources:
            listed = [(name, each) for name, each in known if each.source == source]
            sensors += listed or [(known[0][0], site.sensor(sensor_name).changed(source=source))]
    if not sensors:
        raise InputError(
            "name a source (a serial port, an mqtt:// URL or a recording), or a site file with one"
        )
    if len(sensors) > MAX_SENSORS:
        raise InputError(f"there are {len(sensors)} sources; the limit is {MAX_SENSORS}")
    return sensors


def build_sources(sensors: Sensors, options: ReadOptions | None = None, speed: float = 1.0) -> list[Source]:
    """Checks everything that can be checked without opening a port. `options` and `speed` are for replays."""
    sources: list[Source] = []
    by_broker: dict[Broker, Sensors] = defaultdict(list)
    ports: Counter[Path] = Counter()
    for name, settings in sensors:
        source = settings.source
        if source is None:
            raise InputError(f"the sensor {name!r} has no source; add one to the site file")
        if is_url(source):
            by_broker[parse_broker(source, settings.password_env, settings.ca_file)].append((name, settings))
        elif is_port(source):
            from mmhar.live.sources.serial_source import SerialSource

            sources.append(SerialSource(name, source, settings))
            ports.update({Path(source).resolve(), Path(settings.command_port or source).resolve()})
        else:
            if not Path(source).exists():
                raise InputError(f"{source}: no such recording or serial port")
            sources.append(ReplaySource(name, Path(source), settings, options or ReadOptions(), speed))
    if shared := [port for port, users in ports.items() if users > 1]:
        raise InputError(f"{shared[0]}: is given for two sensors; a site file sets each one's ports")
    if by_broker:
        from mmhar.live.sources.nodens_source import NodensSource

        sources += [NodensSource(broker, listed) for broker, listed in by_broker.items()]
    return sources


def _name_of(source: str | None) -> str:
    # Sensors on a broker go by their own ids, and its URL must not be shown before it has been checked.
    return "nodens" if source is None or is_url(source) else Path(source).name or source
