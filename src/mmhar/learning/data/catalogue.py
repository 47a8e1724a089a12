"""The public data sets behind our figures, and fetching them from their publishers at fixed commits."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from mmhar.errors import InputError
from mmhar.formats import read
from mmhar.formats.dataset import Row, write_manifest

# Each recording in a checkout, with its row; the row's path is where it goes within the data set.
Selection = Iterator[tuple[Path, Row]]


@dataclass(frozen=True)
class PublicSet:
    """Where a data set is published, and how its files become a data set of ours."""

    name: str
    summary: str
    credit: str
    licence: str
    repository: str
    commit: str
    patterns: tuple[str, ...] = ()  # The only files to download, as in .gitignore.
    select: Callable[[Path], Selection] | None = None

    @property
    def fetchable(self) -> bool:
        """Whether `fetch` knows which of the publisher's files to take, and their labels."""
        return self.select is not None


_SECOND_DAY_S = datetime(2019, 6, 29, tzinfo=UTC).timestamp()
_EXERCISES = (
    "left_arm",
    "right_arm",
    "both_arms",
    "left_front_lunge",
    "right_front_lunge",
    "squat",
    "left_side_lunge",
    "right_side_lunge",
    "left_limbs",
    "right_limbs",
)
_DAILY_LABELS = {"Berdiri": "stand_up", "Duduk": "sit_down", "Jalan": "walk", "Jatuh": "fall"}
_DAILY_PEOPLE = 4
_DAILY_FILES = "TTSNet Model/Dataset Real/*/{activity}/*/*.csv"
_NO_LICENCE = "none stated: the author keeps all rights, so ask before you share it or use it commercially"


def _radhar(checkout: Path) -> Selection:
    for path in sorted(checkout.glob("Data/*/*/*.txt")):
        day = "day1" if read(path).times[0] < _SECOND_DAY_S else "day2"
        groups = {"day": day, "split": path.parent.parent.name.lower()}
        yield path, Row(path.relative_to(checkout / "Data"), (path.parent.name,), groups=groups)


def _rehab(checkout: Path) -> Selection:
    for path in sorted(checkout.glob("synced_data/woutlier/*/radar_data*.mat")):
        if 1 <= (number := _number(path.stem)) <= len(_EXERCISES):
            subject = path.parent.name
            yield path, Row(Path(subject, path.name), (_EXERCISES[number - 1],), groups={"subject": subject})


def _daily(checkout: Path) -> Selection:
    """The first four people, alphabetically, of those with every class. They become S1 to S4."""
    paths = sorted(
        path for name in _DAILY_LABELS for path in checkout.glob(_DAILY_FILES.format(activity=name))
    )
    names = sorted({path.parent.name for path in paths})
    # One person's folder is spelt in two ways, a letter apart.
    person = {name: next(other for other in names if _alike(name, other)) for name in names}
    done = {(person[path.parent.name], path.parts[-3]) for path in paths}
    people = [name for name in names if all((name, activity) in done for activity in _DAILY_LABELS)][
        :_DAILY_PEOPLE
    ]
    for path in paths:
        if person[path.parent.name] in people:
            subject = f"S{people.index(person[path.parent.name]) + 1}"
            radar, label, take = (
                f"radar{_number(path.parts[-4])}",
                _DAILY_LABELS[path.parts[-3]],
                _number(path.stem),
            )
            groups = {"subject": subject, "radar": radar, "event": f"{subject}-{label}-{take:02}"}
            yield path, Row(Path(radar, label, subject, f"{take:02}.csv"), (label,), groups=groups)


def _alike(name: str, other: str) -> bool:
    return (
        len(name) == len(other) and sum(a != b for a, b in zip(name.lower(), other.lower(), strict=True)) <= 1
    )


def _number(text: str) -> int:
    found = re.search(r"\d+", text)
    return int(found[0]) if found else 0


def _listed(name: str, summary: str, repository: str, commit: str, licence: str) -> PublicSet:
    """A set whose source is known, but for whose layout there is no recipe."""
    credit = f"{repository.partition('/')[0]} on GitHub"
    return PublicSet(name, summary, credit, licence, f"https://github.com/{repository}", commit)


CATALOGUE = {
    entry.name: entry
    for entry in (
        PublicSet(
            "daily",
            "sit down, stand up, walk, fall; 4 people, 3 radars, 480 clips",
            "Garry Nelson",
            _NO_LICENCE,
            "https://github.com/notgarryy/real-time-fall-detection-system-with-TTSNet",
            "118a5ee08deceb7bd40aaa6e8f398e34b7cb8340",
            tuple(f"/{_DAILY_FILES.format(activity=name)}" for name in _DAILY_LABELS),
            _daily,
        ),
        PublicSet(
            "radhar",
            "MMActivity: boxing, jumping jacks, jump, squats, walk; 200 recordings",
            "UCLA Networked & Embedded Systems Laboratory",
            "BSD-3-Clause",
            "https://github.com/nesl/RadHAR",
            "e09a066",
            ("/Data/**/*.txt",),
            _radhar,
        ),
        PublicSet(
            "rehab",
            "MARS: 10 rehabilitation exercises; 4 people, 39 recordings",
            "the authors of MARS (SizheAn on GitHub)",
            "MIT",
            "https://github.com/SizheAn/MARS",
            "dc90282",
            ("/synced_data/woutlier/*/radar_data*.mat",),
            _rehab,
        ),
        _listed(
            "gait",
            "mmGait: walks of one person, in two rooms, at 60 and 77 GHz",
            "mmGait/people-gait",
            "3b7ed69",
            _NO_LICENCE,
        ),
        _listed(
            "still",
            "one person sitting, standing and squatting, with TI's tracks",
            "wudaozhiying1/mmWave-human-tracking",
            "8568998",
            "MIT, by its README",
        ),
        _listed(
            "sparse",
            "falls, walks, bows and squats; 3 people, 102 clips",
            "sareebali/mmwave-radar-fall-detection",
            "395d9a1",
            _NO_LICENCE,
        ),
        _listed(
            "long",
            "75 unlabelled minutes of UART bytes, with TI's tracks",
            "sijesimochi/Tugas-Akhir-FYS1",
            "8b312c6",
            _NO_LICENCE,
        ),
        _listed(
            "cluttered",
            "falls, standing, squatting and work at a cabinet, among furniture; 501 clips",
            "Kanomace/mmWave-RoPEHAR",
            "df9c46b",
            "academic research only",
        ),
        _listed(
            "coarse",
            "120 clips, 68 with a fall, at 3.8 frames a second; and 0 to 3 people (also commit 499353a)",
            "agrimjaimini/ti-edge-ml-pipeline",
            "88feedf",
            _NO_LICENCE,
        ),
        _listed(
            "lab",
            "one or two people standing, sitting and walking, and an empty room",
            "kirtirajsinhparmar1/MMwave-Multi-Person-Tracking-with-Posture-Estimation-",
            "1696198",
            _NO_LICENCE,
        ),
        _listed(
            "office",
            "2 falls and 3 scenes of two people, each from a low, a side and a ceiling radar",
            "DarkSZChao/MMWave_Radar_Human_Tracking_and_Fall_detection",
            "f3abe4e",
            "MIT",
        ),
        _listed(
            "gestures",
            "mHomeGes: arm gestures, one person at a time",
            "GestureMan/mHomeGes-dataset",
            "b776e23",
            "MIT",
        ),
    )
}


def public_set(name: str) -> PublicSet:
    """The catalogue's entry of that name."""
    if name.lower() not in CATALOGUE:
        raise InputError(f"there is no data set named {name!r}; there are {', '.join(CATALOGUE)}")
    return CATALOGUE[name.lower()]


def fetch(entry: PublicSet, folder: Path) -> list[Row]:
    """Download a set into `folder`, with its manifest and licence. The folder appears only when whole."""
    if entry.select is None:
        raise InputError(
            f"{entry.name}: cannot be fetched; clone {entry.repository} at {entry.commit}, "
            "and list its recordings in a manifest.csv"
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: exists already; remove it, or name another folder")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        checkout, staged = Path(scratch, "checkout"), Path(scratch, "staged")
        _check_out(entry, checkout)
        selection = sorted(entry.select(checkout), key=lambda pair: pair[1].path)
        rows = [row for _, row in selection]
        if not rows or len({row.path for row in rows}) < len(rows):
            raise InputError(
                f"{entry.repository}: commit {entry.commit} does not hold the files of {entry.name}"
            )
        for source, row in selection:
            (staged / row.path).parent.mkdir(parents=True, exist_ok=True)
            source.rename(staged / row.path)
        if (checkout / "LICENSE").is_file():
            shutil.copy(checkout / "LICENSE", staged)
        provenance = (
            f"From {entry.repository} at {entry.commit}.\n"
            f"Credit: {entry.credit}.\nLicence: {entry.licence}.\n"
        )
        (staged / "README.txt").write_text(provenance, "utf-8")
        write_manifest(staged, rows)
        if folder.exists():
            folder.rmdir()
        staged.rename(folder)
    return [replace(row, path=folder / row.path) for row in rows]


def _check_out(entry: PublicSet, checkout: Path) -> None:
    def git(*arguments: str) -> None:
        # Links and line ends stay as stored, so every machine gets the same bytes and nothing outside them.
        command = ["git", "-c", "core.symlinks=false", "-c", "core.autocrlf=false", *arguments]
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
        try:
            subprocess.run(
                command, check=True, capture_output=True, text=True, errors="replace", env=environment
            )
        except FileNotFoundError as error:
            raise InputError("fetching a data set needs git; install it") from error
        except subprocess.CalledProcessError as error:
            lines = error.stderr.strip().splitlines() or ["git failed"]
            cause = next((line for line in lines if line.startswith(("fatal", "error"))), lines[-1])
            raise InputError(f"{entry.repository}: cannot fetch commit {entry.commit}: {cause}") from error

    git("clone", "--quiet", "--filter=blob:none", "--no-checkout", "--", entry.repository, str(checkout))
    git("-C", str(checkout), "sparse-checkout", "set", "--no-cone", "/LICENSE", *entry.patterns)
    git("-C", str(checkout), "checkout", "--quiet", "--detach", f"{entry.commit}^{{commit}}")
