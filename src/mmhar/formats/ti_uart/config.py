"""TI's radar configuration (.cfg): the lines a sensor is sent, and what they say about its frames."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mmhar.errors import InputError
from mmhar.recording import Mount

PEOPLE_TRACKING_PERIOD_S = 0.055  # That of the configurations TI ships with this firmware.
_LIGHT_M_S = 299_792_458.0
_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class RadarConfig:
    """A radar's configuration, and what follows from it."""

    lines: tuple[str, ...] = ()  # Commands in order, without comments, blank lines or line ends.
    frame_period_s: float | None = None
    mount: Mount | None = None
    doppler_step_m_s: float | None = None  # One Doppler bin; SDK 1 and 2 send bins, not speeds.


def config_beside(path: Path) -> tuple[RadarConfig, list[str]]:
    """The .cfg with the recording's name, or else the only one in its folder; and a note on the choice."""
    folder = path if path.is_dir() else path.parent
    found = sorted(folder.glob("[!.]*.[cC][fF][gG]"))
    own = [config for config in found if config.stem == path.stem]
    # A .cfg that has the name of another file belongs to that file.
    others = {child.stem for child in folder.iterdir() if child not in found} if found and not own else set()
    found = own or [config for config in found if config.stem not in others]
    if len(found) > 1:
        return RadarConfig(), [
            f"Several .cfg files lie beside it, so none is used; name the right one {path.stem}.cfg."
        ]
    if not found:
        return RadarConfig(), []
    return read_config(found[0]), [] if own else [f"The radar's settings are taken from {found[0].name}."]


def read_config(path: str | os.PathLike[str]) -> RadarConfig:
    """The configuration in a .cfg file."""
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MAX_BYTES + 1)
        if len(text) > _MAX_BYTES or "\0" in text:
            raise InputError("is not a radar configuration, which is a short UTF-8 text file")
        return parse_config(text.splitlines())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def parse_config(lines: Iterable[str]) -> RadarConfig:
    """The configuration in the lines of a .cfg."""
    commands = tuple(command for line in lines if (command := " ".join(line.partition("%")[0].split())))
    frame, position, profile = (
        _arguments(commands, name) for name in ("frameCfg", "sensorPosition", "profileCfg")
    )
    if frame and (len(frame) < 5 or not 1 <= frame[4] <= 100_000):
        raise InputError("frameCfg's fifth argument must be the frame period, from 1 to 100,000 ms")
    if position and len(position) not in (3, 5):
        raise InputError("sensorPosition needs height, azimuth tilt and elevation tilt")
    return RadarConfig(
        commands,
        frame[4] / 1000 if frame else None,
        # The xWRL6432 puts x and y offsets first. They are left out: our origin is below the sensor.
        Mount(position[-3], tilt_deg=position[-1], azimuth_deg=position[-2]) if position else None,
        _doppler_step(profile, frame),
    )


def _arguments(commands: tuple[str, ...], name: str) -> list[float]:
    """The numbers in the last command of this name."""
    for command in reversed(commands):
        first, *words = command.split()
        if first.lower() == name.lower():
            try:
                numbers = [float(word) for word in words]
            except ValueError:
                numbers = [math.nan]
            if not all(abs(number) < 1e12 for number in numbers):
                raise InputError(f"{command[:80]!r}: the arguments of {name} must be numbers")
            return numbers
    return []


def _doppler_step(profile: list[float], frame: list[float]) -> float | None:
    if len(profile) < 11 or len(frame) < 7:
        return None
    _, start_ghz, idle_us, adc_start_us, ramp_us, _, _, slope_mhz_us, _, samples, rate_ksps = profile[:11]
    if rate_ksps < 1:
        return None
    sweep_middle_us = adc_start_us + samples / rate_ksps * 1e3 / 2
    centre_hz = start_ghz * 1e9 + slope_mhz_us * 1e6 * sweep_middle_us
    chirps = (frame[1] - frame[0] + 1) * frame[2]
    cycles = centre_hz * (idle_us + ramp_us) * 1e-6 * chirps
    return _LIGHT_M_S / (2 * cycles) if cycles > 1 else None
