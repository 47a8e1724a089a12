"""Numbers as the terminal and the reports both show them."""

from typing import Any


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f} %"


def clock(seconds: float) -> str:
    if seconds < 600:
        return f"{seconds:.1f}\N{NO-BREAK SPACE}s"
    minutes, whole = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{whole:02}"


def duration(seconds: float) -> str:
    """A length of time in its two largest units, such as "21 min 30 s"."""
    if seconds < 59.95:
        return f"{seconds:.1f}\N{NO-BREAK SPACE}s"
    if seconds < 3599.5:
        parts = zip(divmod(round(seconds), 60), ("min", "s"), strict=True)
    else:
        parts = zip(divmod(round(seconds / 60), 60), ("h", "min"), strict=True)
    return " ".join(f"{count} {unit}" for count, unit in parts if count).replace(" ", "\N{NO-BREAK SPACE}")


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 fall" and "2 falls"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def interval_rows(scores: dict[str, Any]) -> list[tuple[str, str]]:
    delay_s = scores["median_fall_delay_s"]
    return [
        (f"Segment F1 at 50 % overlap ({scores['segments']} segments)", f"{scores['segment_f1']:.3f}"),
        (f"Fall recall ({scores['falls']} falls)", percent(scores["fall_recall"])),
        ("Median delay from a fall's end to its event", "-" if delay_s is None else f"{delay_s:.1f} s"),
        (f"False alarms an hour (in {scores['hours']:.2f} h)", f"{scores['false_alarms_per_hour']:.2f}"),
    ]
