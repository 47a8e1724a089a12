"""The manual's examples run, its commands parse, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import encoders
import numpy as np
import pytest
import typer

import mmhar
from mmhar.cli.app import app
from mmhar.formats import write
from mmhar.learning.training import fitting
from mmhar.synthesis import simulate_clip

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(text):
    return [
        shlex.split(line, comments=True)[1:] for line in re.findall(r"^ *(mmhar [a-z].*)", text, re.MULTILINE)
    ]


@pytest.fixture
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, activity in (("a.csv", "fall"), ("b.csv", "sit_down")):
        recording = simulate_clip([activity], np.random.default_rng(1)).recording
        write(recording, name)
    Path("day.bin").write_bytes(encoders.uart_bytes(recording))


@each_page
def test_python_examples_run(page, recordings):
    names = {"mmhar": mmhar}
    for block in blocks(page, "python"):
        exec(block, names)
    assert names["mmhar"] is mmhar


@pytest.mark.parametrize("name", ["api.md", "training.md"])
def test_shell_examples_run(name, recordings, mmhar_cli, monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_UPDATES", 10)
    examples = commands("".join(blocks(ROOT / "docs" / name, "sh")))
    assert examples
    for arguments in examples:
        status, _, error = mmhar_cli(*arguments)
        assert status == 0, (arguments, error)


@each_page
def test_every_command_and_option_exists(page):
    text = page.read_text()
    shown = "".join(
        re.findall(r"```sh\n(.*?)```", text, re.DOTALL) + re.findall(r"^    mmhar .*\n", text, re.MULTILINE)
    )
    for arguments in commands(shown + "\n".join(re.findall(r"`(mmhar [a-z][^`]*)`", text))):
        command = typer.main.get_command(app)
        while hasattr(command, "commands") and arguments:
            command = command.commands[arguments.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in arguments if re.match(r"--?[a-z]", word)} <= options


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
