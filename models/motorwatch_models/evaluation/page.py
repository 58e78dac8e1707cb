"""The report: one HTML file that holds all that it needs."""

from collections import Counter
from importlib.resources import files

import jinja2

from motorwatch_models.evaluation.exam import Exam
from motorwatch_models.evaluation.panels import panels

_MISTAKEN_FILES = 25


def page(exam: Exam, title: str) -> str:
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    templates.filters["share"] = lambda share: "none to score" if share is None else f"{share:.1%}"
    labels = sorted(exam.scores["confusion"])
    mistakes = Counter((a.source.file, a.label, a.said) for a in exam.answers if not a.right)
    return templates.from_string((files(__package__) / "report.html").read_text("utf-8")).render(
        title=title,
        exam=exam,
        scores=exam.scores,
        labels=labels,
        columns=labels + sorted({said for *_, said in mistakes} - set(labels)),
        mistakes=mistakes.most_common(_MISTAKEN_FILES),
        wrong=mistakes.total(),
        panels=panels(exam),
        plotly=(files("plotly") / "package_data/plotly.min.js").read_text("utf-8"),
    )
