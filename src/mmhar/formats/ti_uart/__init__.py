"""TI's UART protocol, its .cfg, and the files that TI's tools save."""

from mmhar.formats.ti_uart.decoder import UartDecoder

__all__ = ["UartDecoder"]
