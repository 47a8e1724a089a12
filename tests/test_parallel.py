import os

import pytest

from mmhar.parallel import Team


@pytest.fixture
def team(monkeypatch):
    monkeypatch.setattr("mmhar.parallel.prepare_worker", int)  # It would tune the whole test run.
    with Team(2, "json") as team:
        yield team


def test_a_team_shares_the_work_and_keeps_its_order(team):
    outcomes = list(team.each(lambda item: (item, os.getpid()), range(1000)))
    assert [item for item, _ in outcomes] == list(range(1000))
    assert len({process for _, process in outcomes} - {os.getpid()}) == 1
    assert os.getpid() in {process for _, process in outcomes}


def test_an_error_in_a_worker_reaches_the_caller(team):
    with pytest.raises(ZeroDivisionError):
        list(team.each(lambda item: 1 / item, [0]))
