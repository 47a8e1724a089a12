import subprocess
from dataclasses import replace

import encoders
import pytest

from mmhar import InputError
from mmhar.formats.dataset import load_dataset
from mmhar.learning.data.catalogue import _check_out, fetch, public_set


def publish(folder, name, files):
    """The catalogue's entry, pointed at a local repository which has moved on since the pinned commit."""

    def git(*arguments):
        identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]
        return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()

    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    git("init", "--quiet")
    git("config", "uploadpack.allowFilter", "true")
    git("add", ".")
    git("commit", "--quiet", "-m", "Publish")
    pinned = git("rev-parse", "--short", "HEAD")
    git("rm", "--quiet", "-r", ".")
    git("commit", "--quiet", "-m", "Withdraw")
    return replace(public_set(name), repository=folder.as_uri(), commit=pinned)


def listing(folder):
    return {
        row.path.relative_to(folder).as_posix(): (*row.labels, *row.groups.values())
        for row in load_dataset(folder).rows
    }


def test_daily_keeps_the_first_four_people_with_every_class(tmp_path):
    people = {
        "Berdiri": ["aaa", "bbb", "ccc", "ddd", "eee", "fff"],
        "Jatuh": ["bbb", "cxc", "ddd", "eee", "fff"],
    }
    people |= dict.fromkeys(["Duduk", "Jalan"], people["Berdiri"])
    files = {
        f"TTSNet Model/Dataset Real/Radar {radar} (1m)/{activity}/{person}/{take}.csv": person
        for radar in (1, 2)
        for activity in people
        for person in people[activity]
        for take in ("datase5", "dataset10")
    }
    rows = fetch(publish(tmp_path / "upstream", "daily", files), tmp_path / "daily")
    assert len(rows) == len(listing(tmp_path / "daily")) == 2 * 4 * 4 * 2
    assert listing(tmp_path / "daily")["radar2/fall/S2/05.csv"] == ("fall", "S2", "radar2", "S2-fall-05")
    assert (tmp_path / "daily/radar2/fall/S2/05.csv").read_text() == "cxc"
    assert (tmp_path / "daily/radar1/stand_up/S4/10.csv").read_text() == "eee"
    assert "Licence: none stated" in (tmp_path / "daily/README.txt").read_text()


def test_daily_downloads_only_its_tables(tmp_path):
    table = "TTSNet Model/Dataset Real/Radar 1 (1m)/Jatuh/aaa/dataset1.csv"
    others = [
        "TTSNet Model/Dataset Real/all.rar",
        table.replace(".csv", ".rar"),
        table.replace("Jatuh", "Else"),
    ]
    _check_out(publish(tmp_path / "upstream", "daily", dict.fromkeys([table, *others], "")), tmp_path / "got")
    assert [path for path in (tmp_path / "got").glob("T*/**/*") if path.is_file()] == [
        tmp_path / "got" / table
    ]


def test_a_set_without_a_recipe_names_its_source(mmhar_cli):
    status, _, error = mmhar_cli("datasets", "fetch", "office")
    assert (status, "clone https://github.com/DarkSZChao/" in error) == (2, True)


def test_radhar_has_the_given_split_and_the_day(tmp_path):
    late = encoders.rostopic_text(encoders.random_recording(frames=3))
    files = {"Data/Test/walk/a.txt": late, "Data/Train/jump/b.txt": late.replace("1700000000", "1561686184")}
    fetch(publish(tmp_path / "upstream", "radhar", files | {"LICENSE": "BSD"}), tmp_path / "radhar")
    assert listing(tmp_path / "radhar") == {
        "Test/walk/a.txt": ("walk", "day2", "test"),
        "Train/jump/b.txt": ("jump", "day1", "train"),
    }
    assert (tmp_path / "radhar/LICENSE").read_text() == "BSD"


def test_rehab_takes_the_radar_files_with_outliers(tmp_path):
    names = [
        "woutlier/subject2/radar_data6",
        "woutlier/subject2/kinect_data6",
        "wooutlier/subject1/radar_data1",
    ]
    fetch(
        publish(tmp_path / "upstream", "rehab", {f"synced_data/{n}.mat": "" for n in names}),
        tmp_path / "rehab",
    )
    assert listing(tmp_path / "rehab") == {"subject2/radar_data6.mat": ("squat", "subject2")}


def test_a_failed_fetch_leaves_nothing_and_a_full_folder_is_kept(tmp_path):
    entry = publish(tmp_path / "upstream", "rehab", {"README": ""})
    with pytest.raises(InputError, match="cannot fetch commit 0000000"):
        fetch(replace(entry, commit="0000000"), tmp_path / "rehab")
    with pytest.raises(InputError, match="does not hold the files"):
        fetch(entry, tmp_path / "rehab")
    with pytest.raises(InputError, match="exists already"):
        fetch(entry, tmp_path / "upstream")
    assert [path.name for path in tmp_path.iterdir()] == ["upstream"]
