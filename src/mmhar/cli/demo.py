"""`mmhar demo`."""

from pathlib import Path
from typing import Annotated

import typer

from mmhar.cli.console import JsonFlag, print_json, say, say_if_compiling
from mmhar.cli.recognize import print_result
from mmhar.cli.shared_options import Overwrite
from mmhar.files import PAGE, check_output


def demo(
    report: Annotated[Path, typer.Option(metavar="FILE.html", help="Where the report goes.")] = Path(
        "mmhar-demo.html"
    ),
    overwrite: Overwrite = False,
    as_json: JsonFlag = False,
) -> None:
    """Simulate four people in a room, and recognise what they do. It needs no data."""
    from mmhar.recognition.recognizer import Recognizer
    from mmhar.synthesis import demo_scene
    from mmhar.views.reports.recognition_report import Section, write_recognition_report

    check_output(report, kind=PAGE, overwrite=overwrite)
    name = "A simulated scene"
    with say_if_compiling():
        result = Recognizer().run(demo_scene().recording)
    if as_json:
        print_json({"path": name} | result.to_dict() | {"warnings": []})
    else:
        print_result(name, result)
    write_recognition_report(report, [Section(name, result)])
    say(f"Report: {report}")
