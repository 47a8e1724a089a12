import re

import encoders
import numpy as np
import pytest
from encoders import assert_same_points, csv_text, random_recording
from hypothesis import given, settings
from hypothesis import strategies as st

from mmhar import InputError, Mount, read, read_pieces
from mmhar.formats import blocks

SCENE = random_recording(frames=60)
COLUMNS = encoders.table(SCENE)
CLEAN = csv_text(COLUMNS)
XYZ = {axis: COLUMNS[axis] for axis in "xyz"}
POINT_INDEX = np.arange(len(SCENE.points)) - SCENE.offsets[SCENE.frame_indices]


@pytest.fixture
def opened(tmp_path):
    def open_table(table, **settings):
        text = csv_text(table) if isinstance(table, dict) else table
        (tmp_path / "a.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read(tmp_path / "a.csv", **settings)

    return open_table


def assert_is_scene(found, channels=5, tolerance=1e-5):
    assert_same_points(found, SCENE, tolerance, channels)
    assert found.times - found.times[0] == pytest.approx(SCENE.times, abs=1e-3)
    assert found.origin.skipped_points == 0


def quoted(text):
    return re.sub(r"[^,\n]+", r'"\g<0>"', text)


SAVED = {
    "clean": lambda text: text,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": lambda text: quoted(text).replace(".", ","),
    "aligned with spaces": lambda text: "  " + text.replace(",", "   ").replace("\n", "\n  "),
    "padded": lambda text: text.replace(",", " , "),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "rows of separators": lambda text: text.replace("\n", "\n,,,,,,\n"),
    "title": lambda text: "Kitchen, 3 March; take 2\n\n" + text,
    "title of numbers": lambda text: "2024,3,15\n" + text,
    "title like ROS text": lambda text: "header: kitchen\n" + text,
    "upper case": str.upper,
    "footer": lambda text: text + "end of capture\n",
    "repeated header": lambda text: text.replace("\n30,", "\nframe,time,x,y,z,doppler,snr\n30,", 1),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "no header": lambda text: text.partition("\n")[2],
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_as_users_save_it(opened, saved):
    assert_is_scene(opened(SAVED[saved](CLEAN)))


@settings(max_examples=40)
@given(
    st.sampled_from([",", ";", "\t"]),
    st.booleans(),
    st.sets(st.sampled_from(["title", "blank rows", "upper case", "Windows line ends", "byte-order mark"])),
    st.permutations(list(COLUMNS)),
)
def test_habits_combine(tmp_path_factory, separator, decimal_comma, habits, order):
    text = csv_text({name: COLUMNS[name] for name in order}, separator)
    text = text.replace(".", ",") if decimal_comma and separator != "," else text
    for habit in ("title", "blank rows", "upper case", "Windows line ends", "byte-order mark"):
        text = SAVED[habit](text) if habit in habits else text
    path = tmp_path_factory.mktemp("habits") / "a.csv"
    path.write_bytes(text.encode())
    assert_is_scene(read(path))


@pytest.mark.parametrize("footer", ["", "end;of;capture;here\n"])
def test_three_decimals_after_a_comma_are_not_thousands(opened, footer):
    found = opened("frame;x;y;z\n1;0,100;2,345;1,200\n2;0,200;2,346;1,201\n" + footer)
    assert found.points[:, 1] == pytest.approx([2.345, 2.346])


def test_thousands_in_other_columns(opened):
    found = opened('time (ms),x,y,z,snr\n"1,999,950",0.5,2,1,"1,200"\n"2,000,000",0.5,2,1,900\n')
    assert (found.times.tolist(), found.points[:, 4].tolist()) == ([1999.95, 2000], [1200, 900])


def stamped(pattern, start_s=encoders.EPOCH_S):
    return np.array(encoders.stamps(SCENE, pattern, start_s))[SCENE.frame_indices]


MIDNIGHT_S = 1_700_006_400 - 1
FRAMINGS = {
    "seconds": {"t": COLUMNS["time"]},
    "milliseconds": {"time": np.round(COLUMNS["time"] * 1000)},
    "stated microseconds": {"Time (us)": COLUMNS["time"] * 1e6},
    "epoch seconds": {"timestamp": COLUMNS["time"] + 1.7e9},
    "epoch milliseconds": {"timestamp": (COLUMNS["time"] * 1e3 + 1.7e12).round().astype(int)},
    "epoch nanoseconds": {"timestamp": (COLUMNS["time"] * 1e9 + 1.7e18).astype(int)},
    "spreadsheet days": {"time": COLUMNS["time"] / 86400 + 45000},
    "clock": {"time": stamped("%H:%M:%S.%f")},
    "clock over midnight": {"time": stamped("%H:%M:%S.%f", MIDNIGHT_S)},
    "minutes over the hour": {"time": stamped("%M:%S.%f", MIDNIGHT_S)},
    "ISO date": {"time": stamped("%Y-%m-%dT%H:%M:%S.%f+00:00", MIDNIGHT_S)},
    "day first": {"time": stamped("%d.%m.%Y %H:%M:%S.%f", MIDNIGHT_S)},
    "twelve hours": {"time": stamped("%m/%d/%Y %I:%M:%S.%f %p", MIDNIGHT_S)},
    "date beside time": {"date": stamped("%Y-%m-%d"), "time": stamped("%H:%M:%S.%f")},
    "clock in parts": {
        "frame": COLUMNS["frame"],
        "h": stamped("%H"),
        "m": stamped("%M"),
        "s": stamped("%S.%f"),
    },
    "a stamp for each point": {"time": COLUMNS["time"] + POINT_INDEX * 1e-5},
    "a counter that restarts": {"frame": (COLUMNS["frame"] + 40) % 64, "time": COLUMNS["time"]},
    "a counter that is a point index": {"numFrame": POINT_INDEX + 1, "time": COLUMNS["time"]},
    "a counter that is a row number": {"frame": np.arange(len(POINT_INDEX)), "time": COLUMNS["time"]},
    "a counter beside whole seconds": {"frame": COLUMNS["frame"], "time": stamped("%H:%M:%S")},
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_frames_and_times(opened, framing):
    assert_is_scene(opened(FRAMINGS[framing] | XYZ), channels=3)


def test_without_times_the_assumed_rate_is_stated_and_can_be_set(opened):
    table = {"Frame #": COLUMNS["frame"]} | XYZ
    found = opened(table)
    assert (found.frame_period_s, found.channels) == (pytest.approx(0.1), ("x", "y", "z"))
    assert "10 frames a second is assumed" in found.origin.notes[0]
    assert_is_scene(opened(table, frame_rate=20), channels=3)
    assert not opened(table, frame_rate=20).origin.notes


def test_whole_seconds_alone_cannot_mark_frames(opened):
    with pytest.raises(InputError, match="whole seconds"):
        opened({"time": stamped("%H:%M:%S")} | XYZ)


@pytest.mark.parametrize(
    ("unit", "scale"), [("", 1), ("", 180 / np.pi), (" [deg]", 180 / np.pi), ("_rad", 1)]
)
def test_spherical_columns(opened, unit, scale):
    distance, azimuth, elevation = encoders.spherical(SCENE.points)
    angles = {f"Azimuth{unit}": azimuth * scale, f"Elevation{unit}": elevation * scale}
    assert_is_scene(opened({"time": COLUMNS["time"], "Range (cm)": distance * 100} | angles), channels=3)


def test_units_in_headings_or_in_a_row_of_their_own(opened):
    table = {"time_ms": COLUMNS["time"] * 1000, **{f"{axis} (mm)": XYZ[axis] * 1000 for axis in XYZ}}
    table["Velocity [km/h]"] = COLUMNS["doppler"] * 3.6
    assert_is_scene(opened(table), channels=4)
    assert_is_scene(opened("t,x,y,z,v\nms,mm,mm,mm,km/h\n" + csv_text(table).partition("\n")[2]), channels=4)


def test_millimetres_without_a_unit_are_refused_with_the_cure(opened):
    table = {"time": COLUMNS["time"], **{axis: XYZ[axis] * 1000 for axis in XYZ}}
    with pytest.raises(InputError, match="too large for metres") as refusal:
        opened(table)
    assert_is_scene(opened(table, columns=str(refusal.value).split("'")[-2]), channels=3)


@pytest.mark.parametrize("columns", ["_,time,x,y,z,doppler,snr", "time=b,x=C,y=d,z=5,doppler=f,snr=g"])
def test_the_user_names_columns(opened, columns):
    assert_is_scene(opened(dict(zip("abcdefg", COLUMNS.values(), strict=True)), columns=columns))


def test_axes_and_mount(opened):
    found = opened("frame,x,y,z\n0,2,1,0.5\n", axes="ros")
    assert found.points[0, :3].tolist() == [-1, 2, 0.5]
    found = opened("frame,x,y,z\n0,1,0.5,2\n", axes="right,up,forward", mount=Mount(3, 90))
    assert found.points[0, :3] == pytest.approx([1, 0.5, 1], abs=1e-6)


def test_a_few_bad_points_are_counted_and_a_blank_row_is_an_empty_frame(opened):
    found = opened("frame,x,y,z\n0,1,2,3\n0,NaN,2,3\n1,,,\n2,1,2,3\n2,1,oops,3\n2,1,2,3\n3,1,2,3\n3,1")
    assert (found.counts.tolist(), found.origin.skipped_points) == ([1, 0, 2, 1], 3)


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        ("", {}, "is empty"),
        ("Dear reader\n", {}, "no table"),
        (b"\0\1\2" * 50, {}, "no recording that mmhar knows"),
        (CLEAN.encode("utf-16"), {}, "UTF-8"),
        ("frame,x,y,z\n", {}, "no rows"),
        ("frame,x,z\n1,2,3\n", {}, "no column for y"),
        ("x,y,z\n1,2,3\n", {}, "which frame"),
        ("1,2,3,4\n5,6,7,8\n", {}, "--columns"),
        ("frame,x,y,z\n1,nan,nan,nan\n", {}, "holds no numbers"),
        ("frame,x,y,z\n1,a,2,3\n", {}, "column 'x' holds no numbers"),
        ("frame,x,y,z\n" + "1,2,3,4\n" * 20_001, {}, "20,000"),
        (csv_text({name: values[::-1] for name, values in COLUMNS.items()}), {}, "run backward"),
        (CLEAN, {"columns": "x=east"}, "no column 'east'"),
        (CLEAN, {"columns": "frame,when,x,y,z"}, "'when' is not one of"),
    ],
    ids=range(14),
)
def test_bad_tables_are_named_with_the_cause(opened, content, settings, cause):
    with pytest.raises(InputError, match=rf"a\.csv: .*{cause}"):
        opened(content, **settings)


@pytest.mark.parametrize(
    "settings", [{"frame_rate": 0}, {"frame_rate": float("nan")}, {"axes": "up,up,left"}]
)
def test_bad_options(opened, settings):
    with pytest.raises(InputError, match=r"frame rate|axes"):
        opened(CLEAN, **settings)


@pytest.mark.parametrize(
    "framing", ["clock over midnight", "a counter that is a point index", "milliseconds"]
)
def test_a_long_table_streams_to_the_same_frames(opened, tmp_path, monkeypatch, framing):
    whole = opened(FRAMINGS[framing] | XYZ)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)
    assert len(list(read_pieces(tmp_path / "a.csv"))) > 3
    streamed = read(tmp_path / "a.csv")
    assert_same_points(streamed, whole, 0)
    assert streamed.times == pytest.approx(whole.times, abs=1e-9)
