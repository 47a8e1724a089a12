"""The site file: one TOML file that names a site's sensors, how each hangs and what is in its room."""

import re
import tomllib
from collections.abc import Sequence
from datetime import time
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from mmhar.errors import InputError
from mmhar.formats.ti_uart.config import RadarConfig, read_config
from mmhar.live.addresses import is_port, is_url
from mmhar.recording import Mount
from mmhar.room import Room, Zone

MAX_SENSORS = 256
MAX_SITE_BYTES = 1_000_000
MAX_KEY_DEPTH = 32
MAX_ZONES = 64
PACKAGED_CONFIG = "iwr6843"
ZONE_KEYS = ("bounds", "exclusion_zones", "rest_zones", "zones")

# The parser's time and memory grow with the square of a dotted key's depth.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_DEPTH}}}"""
)

Number = Annotated[float, Field(strict=True)]
Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
Span = tuple[Number, Number]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def changed(self, **values: object) -> Self:
        """These settings with each value that is given, checked as in a file."""
        given = {key: value for key, value in values.items() if value is not None}
        try:
            return self.model_validate(self.model_dump(by_alias=True) | given)
        except ValidationError as error:
            raise InputError(_describe_faults(error)) from None


class MountTable(_Table):
    height_m: Number = Field(ge=0, le=30)
    tilt_deg: Number = Field(default=0.0, ge=-180, le=180)
    azimuth_deg: Number = Field(default=0.0, ge=-180, le=180)


class ZoneTable(_Table):
    x: Span
    y: Span
    z: Span | None = None
    name: str = ""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        self.to_zone()
        return self

    def to_zone(self) -> Zone:
        return Zone(**self.model_dump(exclude_none=True))


class OutOfBedTable(_Table):
    """Raises `out_of_bed` when the bed is left between two times of day, and stays empty for `after_s`."""

    between: tuple[time, time]
    after_s: Number = Field(default=60.0, ge=0, le=86_400)

    @field_validator("between", mode="before")
    @classmethod
    def _read_times(cls, given: object) -> object:
        if isinstance(given, list) and not all(isinstance(each, str | time) for each in given):
            raise ValueError(
                'write times of day, as in ["22:00", "06:30"]'
            )  # A number would count as seconds.
        return given

    @model_validator(mode="after")
    def _check_times(self) -> Self:
        if any(each.tzinfo for each in self.between):
            raise ValueError("write local times, without a time zone")
        return self

    def covers(self, moment: time) -> bool:
        """Whether a local time of day is within the hours. Two equal times stand for the whole day."""
        start, end = self.between
        return start <= moment < end if start < end else moment >= start or moment < end


class SensorSettings(_Table):
    """One `[sensors.NAME]` table. Zones are in this sensor's own room frame."""

    source: Text | None = None
    frame_rate: Number | None = Field(default=None, ge=0.01, le=1000)
    mount: MountTable | None = None
    bounds: ZoneTable | None = None
    exclusion_zones: tuple[ZoneTable, ...] = ()
    rest_zones: tuple[ZoneTable, ...] = ()
    zones: tuple[ZoneTable, ...] = Field(default=(), max_length=MAX_ZONES)
    room_name: Text | None = Field(default=None, alias="room")
    no_movement_s: Number | None = Field(default=None, ge=1, le=604_800)
    out_of_bed: OutOfBedTable | None = None
    # A TI board.
    config: Text | None = None
    command_port: Text | None = None
    baud: int | None = Field(default=None, ge=1200, le=12_000_000)
    # A NodeNs.
    id: Text | None = None
    full_data: bool = False
    password_env: Text = "MMHAR_MQTT_PASSWORD"
    ca_file: Text | None = None

    @model_validator(mode="after")
    def _check_zones(self) -> Self:
        if not all(zone.name for zone in self.zones):
            raise ValueError("each of `zones` needs a name")
        if self.out_of_bed and not self.rest_zones:
            raise ValueError("`out_of_bed` needs the bed among `rest_zones`")
        return self

    @property
    def is_replay(self) -> bool:
        """Whether the source is a recording."""
        return self.source is not None and not is_url(self.source) and not is_port(self.source)

    @property
    def stands_for_many(self) -> bool:
        """Whether these settings are for every NodeNs on a broker that has none of its own."""
        return self.id is None and is_url(self.source or "")

    @property
    def room(self) -> Room:
        """The zones, as the recognizer takes them."""
        return Room(
            self.bounds.to_zone() if self.bounds else None,
            tuple(zone.to_zone() for zone in self.exclusion_zones),
            tuple(zone.to_zone() for zone in self.rest_zones),
            tuple(zone.to_zone() for zone in self.zones),
        )

    @property
    def known_mount(self) -> Mount | None:
        """`mount`, or else the `sensorPosition` in `config`."""
        if self.mount:
            return Mount(**self.mount.model_dump())
        return self.read_config().mount

    def read_config(self) -> RadarConfig:
        if self.config == PACKAGED_CONFIG:
            return read_config(Path(__file__).with_name(f"{PACKAGED_CONFIG}.cfg"))
        return read_config(self.config) if self.config else RadarConfig()

    def relative_to(self, folder: Path) -> Self:
        """These settings with their relative paths counted from `folder`."""
        paths = {"ca_file": self.ca_file, "config": None if self.config == PACKAGED_CONFIG else self.config}
        if self.is_replay:
            paths["source"] = self.source
        return self.model_copy(update={key: str(folder / path) for key, path in paths.items() if path})


class PublishSettings(_Table):
    """The `[publish]` table: the broker that Home Assistant listens to."""

    url: Text
    name: Text | None = None  # Sets this site's topics apart from another's. The default is the host name.
    password_env: Text = "MMHAR_PUBLISH_PASSWORD"
    ca_file: Text | None = None
    discovery_prefix: str = Field(default="homeassistant", pattern=r"^[\w/-]+$")


class StateSettings(_Table):
    """The `[state]` table: where alarms, history and clips are kept, and how much of them."""

    folder: Text | None = None
    keep_days: Number | None = Field(default=None, gt=0, le=36_500)
    max_mb: Number | None = Field(default=None, ge=10, le=1e7)


class Site(_Table):
    """A whole site file."""

    sensors: dict[Text, SensorSettings] = Field(default_factory=dict, max_length=MAX_SENSORS)
    publish: PublishSettings | None = None
    notify: tuple[Text, ...] = Field(default=(), max_length=32)
    state: StateSettings = StateSettings()
    model: Text | None = None
    confirm_fall_s: Number = Field(default=10.0, gt=0, le=3600)
    unavailable_after_s: Number = Field(default=5.0, ge=0.5, le=3600)
    lost_after_s: Number = Field(default=300.0, ge=0, le=604_800)
    _path: Path | None = PrivateAttr(None)

    @field_validator("notify", mode="before")
    @classmethod
    def _allow_one_url(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @property
    def path(self) -> Path | None:
        """The file that this was read from."""
        return self._path

    @property
    def model_path(self) -> Path | None:
        return Path(self.model) if self.model else None

    def sensor(self, name: str | None) -> SensorSettings:
        """The named sensor's settings. The name may be left out where there is no choice."""
        if name is None and len(self.sensors) <= 1:
            return next(iter(self.sensors.values()), SensorSettings())
        if name not in self.sensors:
            cause = "has several sensors" if name is None else f"has no sensor {name!r}"
            known = ", ".join(map(repr, self.sensors)) or "none"
            raise InputError(f"{self._path or 'the site file'}: {cause}; choose with --sensor from {known}")
        return self.sensors[name]

    def for_recording(self, sensor_name: str | None) -> tuple[Room, Mount | None, float]:
        """The room, the mount and `confirm_fall_s` for a recording made by one of the site's sensors."""
        sensor = self.sensor(sensor_name)
        return sensor.room, sensor.known_mount, self.confirm_fall_s


def load_site(path: Path | str) -> Site:
    """Read and check a site file. Paths in it count from its own folder."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SITE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_SITE_BYTES:
        raise InputError(f"{path}: a site file may hold at most {MAX_SITE_BYTES:,} bytes")
    try:
        text = content.decode("utf-8-sig")
        if _DEEP_KEY.search(text):
            raise ValueError(f"a key is nested over {MAX_KEY_DEPTH} deep")
        site = Site.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise InputError(f"{path}: {_describe_faults(error)}") from None
    except RecursionError:
        raise InputError(f"{path}: is not TOML: its lists or tables are nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path}: is not TOML: {error}") from None

    folder, publish = path.parent, site.publish
    if publish and publish.ca_file:
        publish = publish.model_copy(update={"ca_file": str(folder / publish.ca_file)})
    sensors = {name: sensor.relative_to(folder) for name, sensor in site.sensors.items()}
    model = site.model and str(folder / site.model)
    state = site.state.changed(
        folder=site.state.folder and str(folder / Path(site.state.folder).expanduser())
    )
    site = site.model_copy(update={"sensors": sensors, "publish": publish, "model": model, "state": state})
    site._path = path
    return site


def _describe_faults(error: ValidationError) -> str:
    """Each wrong key and what is wrong with it. Values are left out, as one may be a password."""

    def describe(location: Sequence[int | str], kind: str, message: str) -> str:
        cause = "unknown key" if kind == "extra_forbidden" else message.removeprefix("Value error, ")
        return f"{'.'.join(map(str, location))}: {cause}"

    return "; ".join(describe(fault["loc"], fault["type"], fault["msg"]) for fault in error.errors()[:5])
