"""Tables 4, 5 and 6 of Zhang and King, with the paper's own figures in brackets."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from sklearn.datasets import load_iris, load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from strandline.arrays import Floats, Ints
from strandline.selection import skeleton_edit
from strandline_testbed.bench.options import data_option
from strandline_testbed.bench.tables import markdown_table
from strandline_testbed.bench.uci import Labelled, read_uci, scaled


@dataclass(frozen=True)
class _Published:
    """Tables 3 to 5. The edited sets are in the order Gabriel, β, relative neighbourhood."""

    C: float
    gamma: float
    beta: float
    support: int
    edited: Sequence[int]
    shared: Sequence[int | None]


_PAPER = {
    "Iris": _Published(2**12, 2**-9, 1.4, 18, (49, 32, 18), (18, 16, 12)),
    "Wine": _Published(2**7, 2**-10, 1.4, 60, (150, 90, 38), (60, 54, 34)),
    "Glass": _Published(2**11, 2**-2, 1.4, 120, (196, 170, 121), (120, 113, 92)),
    "Satimage": _Published(2, 1, 1.5, 1615, (3654, 2441, 1191), (None, None, None)),
}
# Tables 3 and 6, for each training set: β, C, γ, k, and the SVM's and kNN's accuracy. The paper
# gives no k for the last two, which take the Gabriel set's.
_SATIMAGE = {
    "everything": (None, 2, 1, 7, 91.85, 72.1),
    "Gabriel": (1, 2, 2**-1, 4, 89.4, 70.35),
    "β = 1.5": (1.5, 2, 2**-1, 4, 89.7, None),
    "RNG": (2, 1, 2**-2, 4, 85.8, None),
}


@click.command()
@data_option
@click.option(
    "--subsets",
    type=click.IntRange(min=1),
    default=5,
    show_default=True,
    help="How many random subsets each edited set is compared with.",
)
def tables(data: Path, subsets: int) -> None:
    """Reproduce Tables 4 to 6 of the β-skeleton paper. Its figures are in brackets."""
    train, test = read_uci(data, "satimage_train"), read_uci(data, "satimage_test")
    sets = {
        "Iris": load_iris(return_X_y=True),
        "Wine": load_wine(return_X_y=True),
        "Glass": read_uci(data, "glass"),
        "Satimage": train,
    }
    sizes, overlaps = zip(*(_counts(name, *s) for name, s in sets.items() if s), strict=True)
    graphs = ["Gabriel", "β-skeleton", "RNG"]
    click.echo("Table 4: the sizes of the edited sets\n")
    click.echo(markdown_table(["Data", "β", "Rows", "Support vectors", *graphs], sizes))
    click.echo("Table 5: the support vectors in each edited set\n")
    click.echo(markdown_table(["Data", "Support vectors", *graphs], overlaps))
    if train and test:
        header = ["Trained on", "Rows", "SVM %", "Random, SVM %", "kNN %", "Random, kNN %"]
        header += ["Editing s", "SVM fit s", "SVM test s"]
        rows = list(_accuracies(train, test, subsets))
        click.echo("Table 6: accuracy on Satimage's test set\n")
        click.echo(markdown_table(header, rows))


def _counts(name: str, X: Floats, y: Ints) -> tuple[list[object], list[object]]:
    click.echo(f"Editing {name}", err=True)
    paper, unit = _PAPER[name], scaled(X, X)
    support = SVC(C=paper.C, gamma=paper.gamma).fit(unit, y).support_
    # The paper does not say, but its counts show that it edited Satimage before scaling it.
    edited = [skeleton_edit(X if name == "Satimage" else unit, y, b) for b in (1, paper.beta, 2)]
    shared = [np.isin(support, rows).sum() for rows in edited]
    vectors = _beside(len(support), paper.support)
    return (
        [name, paper.beta, len(X), vectors, *map(_beside, map(len, edited), paper.edited)],
        [name, vectors, *map(_beside, shared, paper.shared)],
    )


def _accuracies(train: Labelled, test: Labelled, subsets: int) -> Iterator[list[object]]:
    raw, y = train
    X, questions, answers = scaled(raw, raw), scaled(test[0], raw), test[1]
    rng = np.random.default_rng(0)

    def trial(rows: Ints, C: float, gamma: float, k: int) -> tuple[float, float, float, float]:
        """The SVM's and kNN's accuracy, then the seconds that the SVM took to fit and to test."""
        start = time.perf_counter()
        svm = SVC(C=C, gamma=gamma).fit(X[rows], y[rows])
        fitted = time.perf_counter()
        by_svm = svm.score(questions, answers)
        tested = time.perf_counter()
        by_knn = KNeighborsClassifier(k).fit(X[rows], y[rows]).score(questions, answers)
        return 100 * by_svm, 100 * by_knn, fitted - start, tested - fitted

    for name, (beta, C, gamma, k, paper_svm, paper_knn) in _SATIMAGE.items():
        click.echo(f"Training on {name}", err=True)
        rows, editing, random = np.arange(len(X)), "", ["", ""]
        if beta:
            start = time.perf_counter()
            rows = skeleton_edit(raw, y, beta)
            editing = f"{time.perf_counter() - start:.2f}"
            draws = [rng.choice(len(X), len(rows), replace=False) for _ in range(subsets)]
            means = np.mean([trial(draw, C, gamma, k) for draw in draws], axis=0)
            random = [f"{mean:.2f}" for mean in means[:2]]
        svm, knn, fitting, testing = (f"{figure:.2f}" for figure in trial(rows, C, gamma, k))
        scores = [_beside(svm, paper_svm), random[0], _beside(knn, paper_knn), random[1]]
        yield [name, len(rows), *scores, editing, fitting, testing]


def _beside(ours: object, published: float | None) -> str:
    return f"{ours}" if published is None else f"{ours} ({published})"
