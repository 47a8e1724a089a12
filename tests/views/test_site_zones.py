"""Saving zones to a site file as people write it."""

import re

import pytest

from mmhar import InputError
from mmhar.live.site import load_site
from mmhar.room import Zone
from mmhar.views.web.care.site_zones import change_zone

BED = ("rest_zones", Zone((-2, -0.5), (2.3, 4.5), (0, 0.8), "bed"))
SOFA = ("rest_zones", Zone((1, 2), (0.5, 1.5), name='"so\\fa" # é'))
FIELDS = ['name = "bed"', "x = [-2, -0.5]", "y = [2.3, 4.5]", "z = [0, 0.8]"]
INLINE = f"{{ {', '.join(FIELDS)} }}"
HEAD, TAIL = (
    "# Gran's flat\nconfirm_fall_s = 20  # Seconds.\n\n",
    '\n# The hall.\n[sensors.hall]\nsource = "b.csv"',
)
TABLE = '[sensors."bed room"]  # Upstairs.\nsource = "a.csv"  # USB\n'
LAYOUTS = {
    "inline": f"{TABLE}rest_zones = [{INLINE}]  # Measured.\n",
    "a zone a line": f"{TABLE}rest_zones = [\n  # Measured.\n  {INLINE},\n]\n",
    "tables": f'{TABLE}\n# Measured.\n[[sensors."bed room".rest_zones]]\n' + "\n".join(FIELDS) + "\n",
    "a table below": f'{TABLE}rest_zones = [{INLINE}]\n\n# Hung.\n[sensors."bed room".mount]\nheight_m = 2\n',
    "dotted keys": f'[sensors]\n"bed room".source = "a.csv"  # USB\n"bed room".rest_zones = [{INLINE}]\n',
    "one line": f'[sensors]\n"bed room" = {{ source = "a.csv", rest_zones = [{INLINE}] }}  # USB\n',
}


def comments(path):
    return re.findall(r"# [A-Z].*", path.read_text())


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.toml").write_text(HEAD + LAYOUTS["inline"] + TAIL)
    return tmp_path / "site.toml"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")], ids=["unix", "windows"])
def test_zones_are_added_changed_and_removed_and_all_else_stays(site, layout, start, line_end):
    site.write_bytes((start + HEAD + LAYOUTS[layout] + TAIL).replace("\n", line_end).encode())
    before, said = load_site(site), comments(site)
    wider, bounds = (
        ("rest_zones", Zone((-2, 0), (2.3, 4.5), (0, 0.8), "bed")),
        ("bounds", Zone((-3, 3), (0, 5))),
    )
    steps = [
        (None, SOFA, {"rest_zones": (BED[1], SOFA[1])}),
        (BED, wider, {"rest_zones": (wider[1], SOFA[1])}),
        (None, bounds, {"bounds": bounds[1]}),
        (SOFA, ("zones", SOFA[1]), {"rest_zones": (wider[1],), "zones": (SOFA[1],)}),
        (wider, None, {"rest_zones": ()}),
        (bounds, None, {"bounds": None}),
        (None, BED, {"rest_zones": (BED[1],)}),
    ]
    expected = vars(before.sensors["bed room"].room)
    for old, new, changes in steps:
        change_zone(site, "bed room", old, new)
        after, expected = load_site(site), expected | changes
        assert vars(after.sensors["bed room"].room) == expected
        assert (after.sensors["hall"], after.confirm_fall_s) == (before.sensors["hall"], 20)
        assert comments(site) == said
        assert TAIL in site.read_text()
        assert re.search(r"# Hung.\s+\[", site.read_text()) or layout != "a table below"
    text = site.read_bytes().decode()
    assert text.startswith(start + "# Gran")
    assert text.count("\n") == text.count(line_end)


def test_the_file_keeps_its_mode_and_its_link(site, tmp_path):
    site.chmod(0o600)
    (link := tmp_path / "link.toml").symlink_to(site)
    change_zone(link, "hall", None, SOFA)
    assert (link.is_symlink(), site.stat().st_mode & 0o777) == (True, 0o600)
    assert load_site(site).sensors["hall"].room.rest_zones == (SOFA[1],)


def test_a_change_that_cannot_be_made_leaves_the_file_as_it_was(site):
    change_zone(site, "hall", None, ("zones", SOFA[1]))
    change_zone(site, "hall", None, ("bounds", BED[1]))
    before = site.read_bytes()
    for old, new, cause in [
        (SOFA, None, "has been changed"),
        (None, ("zones", Zone((0, 1), (0, 1))), "name"),
        (None, ("bounds", SOFA[1]), "bounds already"),
    ]:
        with pytest.raises(InputError, match=cause):
            change_zone(site, "hall", old, new)
    assert (site.read_bytes(), list(site.parent.iterdir())) == (before, [site])


def test_bounds_in_a_table_of_their_own_can_be_changed_and_removed(site):
    own = '\n[sensors."bed room".bounds]\nx = [-3, 3]  # Wide.\ny = [0, 5]\n'
    site.write_text(HEAD + TABLE + own + TAIL)
    old, new = (("bounds", Zone((-3, 3), (0, far))) for far in (5, 6))
    change_zone(site, "bed room", old, new)
    assert site.read_text() == HEAD + TABLE + own.replace("5", "6") + TAIL
    change_zone(site, "bed room", new, None)
    assert site.read_text() == HEAD + TABLE + "\n" + TAIL
