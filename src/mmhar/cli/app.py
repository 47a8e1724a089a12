"""The `mmhar` command."""

import sys

import typer

from mmhar.cli import (
    benchmark,
    calibrate,
    clear,
    compose,
    convert,
    datasets,
    demo,
    evaluate,
    history,
    info,
    live,
    recognize,
    record,
    simulate,
    train,
    view,
)
from mmhar.cli.console import say
from mmhar.errors import InputError
from mmhar.process import spare_the_collector

app = typer.Typer(
    help="Who is there and what each person is doing, from mmWave radar point clouds.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    info.info,
    calibrate.calibrate,
    recognize.recognize,
    view.view,
    live.live,
    clear.clear,
    history.history,
    record.record,
    train.train,
    evaluate.evaluate,
    train.train_default,
    convert.convert,
    simulate.simulate,
    compose.compose,
):
    app.command()(command)
app.add_typer(datasets.app, name="datasets")
app.add_typer(benchmark.app, name="benchmark")


def main() -> None:
    spare_the_collector()
    try:
        app()
    except InputError as error:
        say(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(2)
