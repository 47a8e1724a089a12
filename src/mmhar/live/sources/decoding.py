"""Feeds a channel from TI's bytes, whether they come over a serial port or in NodeNs messages."""

from dataclasses import replace

from mmhar.formats.ti_uart.config import PEOPLE_TRACKING_PERIOD_S, RadarConfig
from mmhar.formats.ti_uart.decoder import UartDecoder
from mmhar.live.sources.channel import Channel
from mmhar.live.sources.frame_clock import Arrival, LiveClock
from mmhar.recording import Recording

_NO_POINT_TLV = "they have no point TLV, so the .cfg or the firmware leaves points out, or nothing has moved"


def load_decoder() -> None:
    """The first call compiles or loads the kernels, which must not happen while a sensor is sending."""
    UartDecoder().feed(bytes(64))


class Decoding:
    """Gives `channel` its clock. A rate that the user stated outranks the one in `config`."""

    def __init__(self, channel: Channel, config: RadarConfig | None = None) -> None:
        config, rate = config or RadarConfig(), channel.settings.frame_rate
        self.decoder = UartDecoder(replace(config, mount=None))
        self._channel = channel
        self._clock = channel.clock = LiveClock(1 / rate if rate else config.frame_period_s, channel.counts)
        channel.no_points_hint = _NO_POINT_TLV

    def arrival(self, piece: Recording, arrived_s: float) -> Arrival | None:
        """Call it with each piece that `decoder` returns."""
        if piece.origin.damaged_frames:
            self._channel.counts["damaged"] += piece.origin.damaged_frames
        if not piece.frame_count:
            return None
        if self._clock.assumed and self.decoder.is_people_tracking:
            self._clock.assumed_period_s = PEOPLE_TRACKING_PERIOD_S
        if self.decoder.saw_point_cloud:
            self._channel.no_points_hint = "nothing has moved in view of the radar"
        return Arrival(piece, self.decoder.last_frame_numbers.tolist(), arrived_s)
