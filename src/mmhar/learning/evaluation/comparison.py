"""Methods side by side on the same folds and seeds."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from mmhar.formats.dataset import Dataset
from mmhar.learning.data.splits import linked_groups
from mmhar.learning.evaluation.cross_validation import Cost, Experiment, FoldRun, Method
from mmhar.learning.evaluation.scores import Scores, warnings_as_html
from mmhar.learning.evaluation.scoring import is_right
from mmhar.learning.evaluation.significance import holm, paired_p_value
from mmhar.learning.evaluation.tables import Table, in_percent

METHOD_HEADERS = ["method", "accuracy (%)"]  # Those that lead every comparison's table.


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each method's scores and cost, and whether it is told apart from the most accurate one."""

    scores: dict[str, Scores]
    best: str
    # Of a paired test against the best, over recordings (or events), corrected for the number of methods.
    p_values: dict[str, float]
    costs: dict[str, Cost]  # Means over the folds.

    @classmethod
    def of(
        cls,
        experiment: Experiment,
        methods: Mapping[str, Method],
        runs: Mapping[str, Sequence[FoldRun]],
        tested: Dataset,
    ) -> "Comparison":
        """Sum up each method's runs."""
        scores = {name: Scores.of(experiment, methods[name], own, tested) for name, own in runs.items()}
        best = max(scores, key=lambda name: scores[name].accuracy)
        # Windows of one recording, and recordings of one event, rise and fall together: they count as one.
        group_of = linked_groups(experiment.test.rows)
        right = {
            name: Counter(
                group_of[one.row.path]
                for run in own
                for one in run.predictions
                if is_right(experiment.test, one)
            )
            for name, own in runs.items()
        }
        groups, others = dict.fromkeys(group_of.values()), [name for name in scores if name != best]
        raw = [
            paired_p_value([right[best][group] - right[name][group] for group in groups]) for name in others
        ]
        costs = {name: _mean_cost([run.cost for run in own]) for name, own in runs.items()}
        return cls(scores, best, dict(zip(others, holm(raw) if raw else [], strict=True)), costs)

    @property
    def warnings(self) -> list[str]:
        """Why the scores may mislead."""
        return list(dict.fromkeys(warning for own in self.scores.values() for warning in own.warnings))

    def to_dict(self) -> dict[str, Any]:
        """What `mmhar benchmark models --json` prints."""
        shown = ("accuracy", "accuracy_interval", "macro_f1", "accuracy_by_seed", "samples")
        figures = {name: own.to_dict() for name, own in self.scores.items()}
        settings = figures[self.best]["settings"]
        return {name: settings[name] for name in ("data", "test", "split", "window_s", "stride_s")} | {
            "folds": [fold["name"] for fold in figures[self.best]["folds"]],
            "best": self.best,
            "models": [
                {"arch": name, **{key: own[key] for key in shown}, "p_value": self.p_values.get(name)}
                | asdict(self.costs[name])
                for name, own in figures.items()
            ],
            "warnings": self.warnings,
        }

    def table(self) -> Table:
        """A row for each method. It can be saved as CSV or LaTeX. Columns with no figure are left out."""
        scores, costs = self.scores.values(), self.costs.values()
        p_values = [self.p_values.get(name) for name in self.scores]
        columns = {
            METHOD_HEADERS[0]: list(self.scores),
            METHOD_HEADERS[1]: [in_percent(own.accuracy) for own in scores],
            "± (95 %)": [in_percent(own.accuracy_margin) for own in scores],
            "macro F1 (%)": [in_percent(own.macro_f1) for own in scores],
            "p against best": _cells(p_values, "#.2g"),
            "parameters": _cells((cost.parameters for cost in costs), "d"),
            "training (s)": _cells((cost.training_s for cost in costs), ".1f"),
            "latency (ms)": _cells((cost.latency_ms for cost in costs), ".2f"),
        }
        columns = {header: cells for header, cells in columns.items() if any(cells)}
        return Table(self.title, list(columns), [list(row) for row in zip(*columns.values(), strict=True)])

    @property
    def title(self) -> str:
        """What was compared on what."""
        own = self.scores[self.best]
        settings = own.settings
        parts = [
            settings["data"],
            f"tested on {settings['test']}" if settings["test"] else f"split {settings['split']}",
            f"{len(own.folds)} fold(s)",
            f"{settings['seeds']} seed(s)",
            f"{own.samples} samples"
            if settings["window_s"] is None
            else f"{own.samples} windows of {settings['window_s']:g} s",
        ]
        return ", ".join(parts)

    def __repr__(self) -> str:
        return "\n".join([str(self.table()), *(f"warning: {warning}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        return self.table()._repr_html_() + warnings_as_html(self.warnings)


def _cells(values: Iterable[float | None], style: str) -> list[str]:
    return ["" if value is None else format(value, style) for value in values]


def _mean_cost(costs: Sequence[Cost]) -> Cost:
    def mean(values: Iterable[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return fmean(known) if known else None

    parameters = mean(cost.parameters for cost in costs)
    return Cost(
        mean(cost.training_s for cost in costs),
        None if parameters is None else round(parameters),
        mean(cost.latency_ms for cost in costs),
    )
