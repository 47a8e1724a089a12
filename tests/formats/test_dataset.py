import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmhar import InputError, Mount, ReadOptions, read
from mmhar.formats.dataset import Row, load_dataset, write_manifest

MANIFEST = "path,label,start_s,end_s,subject\nsub/a.csv,walk+fall,0.5,2,007\nsub/a.csv,walk,,,008\n"


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.mark.parametrize(
    "text",
    [
        MANIFEST,
        MANIFEST.replace(",", ";").replace("0.5", "0,5"),
        "\ufeffMy takes\n\n" + MANIFEST.replace(",", "\t").replace("\n", "\r\n\r\n"),
        MANIFEST.replace("path,label,start_s,end_s,subject", "Path, Label, Start S, END_S, Subject")
        + ",,,,\n",
        MANIFEST.replace("/", "\\").replace("+", " + "),
    ],
    ids=range(5),
)
def test_a_manifest_as_users_save_it(tmp_path, text):
    (tmp_path / "manifest.csv").write_bytes(text.encode())
    assert load_dataset(tmp_path).rows == (
        Row(tmp_path / "sub/a.csv", ("walk", "fall"), 0.5, 2, {"subject": "007"}),
        Row(tmp_path / "sub/a.csv", ("walk",), groups={"subject": "008"}),
    )


def test_class_folders_and_settings(tmp_path):
    touch(
        tmp_path, "README.md", "walk/__a.csv", "walk/README.txt", "walk/.b.csv", "walk/plot.png", ".git/a.csv"
    )
    touch(tmp_path, "SitFall/day1/c.mat", "SitFall/take/replay_1.json", "SitFall/take/replay_2.json")
    (tmp_path / "settings.toml").write_text(
        'frame_rate = 20\nmount = [2, 15]\nunordered = true\ncolumns = {x = "a", y = 2}\n'
        '[labels]\nSitFall = "sit+fall"'
    )
    dataset = load_dataset(tmp_path)
    assert [(row.path.relative_to(tmp_path).as_posix(), row.labels) for row in dataset.rows] == [
        ("SitFall/day1/c.mat", ("sit", "fall")),
        ("SitFall/take", ("sit", "fall")),
        ("walk/__a.csv", ("walk",)),
    ]
    assert dataset.unordered
    assert dataset.options == ReadOptions("x=a,y=2", 20, None, Mount(2, 15))


def test_our_own_labels_match_however_they_are_spelt(tmp_path):
    touch(tmp_path, "Fall/a.csv", "Sit Down+WALK/a.csv", "Wave/a.csv")
    assert [row.labels for row in load_dataset(tmp_path).rows] == [("fall",), ("sit_down", "walk"), ("Wave",)]


def test_a_rows_mount_beats_the_settings_and_yields_to_the_caller(tmp_path):
    (tmp_path / "manifest.csv").write_text('path,label,Mount\na,fall,"2.45,90"\nb,fall,\n')
    (tmp_path / "settings.toml").write_text("mount = 1\nframe_rate = 20")
    dataset = load_dataset(tmp_path)
    assert list(dataset.files().values()) == [
        ReadOptions(frame_rate=20, mount=mount) for mount in (Mount(2.45, 90), Mount(1))
    ]
    stated = dataset.overridden_by(ReadOptions(mount=Mount(3)))
    assert {options.mount for options in stated.files().values()} == {Mount(3)}


@pytest.mark.parametrize(
    ("header", "columns"),
    [("", "frame,x,y,z,doppler,snr"), ("f,a,b,c,d,e\n", "frame=f,x=a,y=b,z=c,doppler=d,snr=e")],
)
def test_leaving_out_a_channel_keeps_the_sets_own_columns(tmp_path, header, columns):
    (tmp_path / "walk").mkdir()
    (tmp_path / "walk/a.csv").write_text(header + "0,1,2,0.5,0.3,9\n1,1,2,0.6,0.4,8\n")
    (tmp_path / "settings.toml").write_text(f"columns = '{columns}'")
    (file,) = load_dataset(tmp_path).overridden_by(ReadOptions("doppler=")).files().items()
    assert read(*file).points[0].tolist() == [1, 2, 0.5, 0, 9]


def test_a_folder_of_frames_is_one_recording(tmp_path):
    touch(tmp_path, "walk/take/frame001.bin", "walk/take/frame002.bin", "walk/1.csv", "walk/2.csv")
    assert [row.path.name for row in load_dataset(tmp_path).rows] == ["1.csv", "2.csv", "take"]


words = st.text("=-@'\",;\nab é", min_size=1, max_size=6).filter(lambda text: text == text.strip())


@settings(max_examples=50)
@given(st.lists(words, min_size=1, max_size=3), words)
def test_a_written_manifest_reads_back_and_holds_no_formula(tmp_path_factory, labels, subject):
    root = tmp_path_factory.mktemp("set")
    rows = (Row(root / "=a.csv", tuple(labels), 0.1, 1 / 3, {"subject": subject}),)
    write_manifest(root, rows)
    assert load_dataset(root).rows == rows
    assert (root / "manifest.csv").read_text("utf-8").splitlines()[1].startswith("'=a.csv,")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("manifest.csv", "file,class\na,b", "columns path and label"),
        ("manifest.csv", "path,label\n", "lists no recordings"),
        ("manifest.csv", "path,label\na,b\nc,", "line 3: the label"),
        ("manifest.csv", "path,label,start_s,end_s\na,b,0,5,2,5", "line 2: has 6 cells"),
        ("manifest.csv", "path,label,start_s,end_s\na,b,3,2", "must come after"),
        ("manifest.csv", "path,label,start_s\na,b,soon", "start_s is 'soon'"),
        ("manifest.csv", "path,label,mount\na,b,high", "line 2: mount 'high'"),
        ("manifest.csv", "path;label;mount\na;b;2,45", "decimal comma"),
        ("manifest.csv", "path,label,mount\na,b,2\na,c,3", "differ in their mount"),
        pytest.param("settings.toml", "mount = " + "[" * 5000 + "]" * 5000, "nested|recursion", id="deep"),
        ("settings.toml", "framerate = 3", "framerate: unknown setting"),
        ("settings.toml", "frame_rate = -3", "frame rate must be"),
        ("settings.toml", "mount = ", "Invalid value"),
        ("settings.toml", "[labels]\nwlak = 'walk'", "no folder named 'wlak'"),
    ],
)
def test_mistakes_are_named(tmp_path, name, text, cause):
    touch(tmp_path, "walk/a.csv")
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        load_dataset(tmp_path)
