"""The manual's examples run, its commands exist, and its links lead somewhere.

A page's `python` and `sh` blocks run in order, in one folder. A block whose first line is a comment that
names a file is saved as that file. One that cannot run here has `<!-- not run: the reason -->` above it.
"""

import ast
import re
import shlex
import shutil
import textwrap
from pathlib import Path
from typing import NamedTuple

import encoders
import numpy as np
import pytest
import typer

import mmhar
from mmhar import parallel
from mmhar.cli.app import app
from mmhar.formats import write
from mmhar.formats.dataset import Row, write_manifest
from mmhar.learning.training import custom
from mmhar.learning.training.batches import Sampler
from mmhar.synthesis import simulate_clip

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MOST_UPDATES, MOST_SCENES = 4, 4
# No example may touch the network or a device, or serve pages until it is stopped.
REACHES_OUT = re.compile(
    r"\b(fetch|view)\b|://|/dev/|\bCOM\d|--(scheduler|publish|notify|host)\b|(live|record) .*--site"
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


class Block(NamedTuple):
    excuse: str
    language: str
    text: str

    @property
    def runs(self):
        return self.language in ("python", "sh") and not self.excuse


def blocks(page):
    pattern = r"(?:^ *<!-- not run: ([^\n]+) -->\n+)?^ *```(\w*)\n(.*?)^ *```"
    found = re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL)
    return [Block(excuse, language, textwrap.dedent(text)) for excuse, language, text in found]


def commands(text):
    lines = (shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines())
    return [words for words in lines if words]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the examples may assume: a.csv, b.csv, day.bin, capture.dat, and a data set in data/."""
    folder, rows = tmp_path_factory.mktemp("examples"), []
    for name, activity in (("a.csv", "fall"), ("b.csv", "sit_down")):
        recording = simulate_clip([activity], np.random.default_rng(1)).recording
        write(recording, folder / name)
    for name in ("day.bin", "capture.dat"):
        (folder / name).write_bytes(encoders.uart_bytes(recording))
    (folder / "data").mkdir()
    for number, activity in enumerate(4 * ("fall", "sit_down", "walk")):
        rows.append(
            Row(folder / f"data/{number}.parquet", (activity,), groups={"subject": f"S{number // 6 + 1}"})
        )
        write(simulate_clip([activity], np.random.default_rng(number)).recording, rows[-1].path)
    write_manifest(folder / "data", rows)
    return folder


@pytest.fixture
def run_page(files, tmp_path, mmhar_cli, monkeypatch):
    """Runs a page's examples, in this process and with little training. Gives the names that they define."""
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    batches = Sampler.batches
    monkeypatch.setattr(Sampler, "batches", lambda self, count: batches(self, min(count, MOST_UPDATES)))
    monkeypatch.setattr(custom, "_REHEARSAL_SCENES", MOST_SCENES)
    monkeypatch.setattr(parallel, "cpu_count", lambda: 1)

    def run_commands(text):
        for program, *arguments in commands(text):
            line = shlex.join([program, *arguments])
            assert program == "mmhar" and not REACHES_OUT.search(line), f"mark `{line}` as not run"
            if "--count" in arguments:
                at = arguments.index("--count") + 1
                arguments[at] = min(int(arguments[at]), MOST_SCENES)
            status, _, error = mmhar_cli(*arguments)
            assert status == 0, (arguments, error)

    def run(page):
        names = {"mmhar": mmhar, "__name__": "__main__"}
        assert any(block.runs for block in blocks(page)), "the page has no example"
        for block in blocks(page):
            if named := re.match(r"# (\w+\.(py|toml))\n", block.text):
                Path(named[1]).write_text(block.text)
            if block.runs and block.language == "python":
                exec(compile(block.text, page.name, "exec"), names)
            elif block.runs:
                run_commands(block.text)
        return names

    return run


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name != "tutorial.md" and any(block.runs for block in blocks(page))],
    ids=lambda page: page.name,
)
def test_examples_run(page, run_page):
    run_page(page)


def test_the_tutorial_goes_from_a_folder_to_a_papers_table(run_page):
    page = ROOT / "docs/tutorial.md"
    program = next(block.text for block in blocks(page) if block.language == "python")
    assert len([line for line in program.splitlines() if line]) <= 33
    comparison = run_page(page)["comparison"]
    assert [list(own.accuracy_by_seed) for own in comparison.scores.values()] == 4 * [[0, 1, 2]]
    table = Path("table.tex").read_text()
    for name, own in comparison.scores.items():
        assert f"\n{name} & {100 * own.accuracy:.1f} & {100 * own.accuracy_margin:.1f} &" in table
    assert Path("accuracy.pdf").read_bytes().startswith(b"%PDF")


@each_page
def test_no_example_escapes_the_tests(page):
    prose = re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    assert not re.findall(r"^(?: {4,}|\t)(?:mmhar|import|from mmhar) .*", prose, re.MULTILINE)
    for block in blocks(page):
        assert block.language not in ("", "bash", "shell", "console", "py") or not re.search(
            r"^(\$ )?(mmhar [a-z]|import )", block.text, re.MULTILINE
        )
        if block.language == "python":
            ast.parse(block.text)


@each_page
def test_every_command_and_option_exists(page):
    shown = [block.text for block in blocks(page) if block.language == "sh"]
    for program, *arguments in commands(
        "\n".join([*shown, *re.findall(r"`(mmhar [a-z][^`]*)`", page.read_text())])
    ):
        if program == "mmhar":
            command = typer.main.get_command(app)
            while hasattr(command, "commands") and arguments and not arguments[0].startswith("-"):
                command = command.commands[arguments.pop(0)]
            options = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
            assert {word for word in arguments if re.match(r"--?[a-z]", word)} <= {*options, "--help"}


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
