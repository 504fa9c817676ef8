import pickle

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.datasets import load_iris, make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from strandline import samplers
from strandline.selection import potential_support_vectors

SAMPLERS = [
    (samplers.PSVSampler(), {}),
    (samplers.SoftMarginSampler(), {"C": [0.1, 10]}),
    (samplers.OneStepSampler(C=0.001, radius=1), {"radius": [None, 1]}),
    (samplers.FillSampler(), {"k": [3, 9]}),
    (samplers.SkeletonSampler(), {"beta": [1, 2]}),
]
each_sampler = pytest.mark.parametrize(("sampler", "grid"), SAMPLERS, ids=str)


def blobs():
    return make_blobs(120, centers=[[-8, 0], [8, 0], [0, 12]], random_state=0)


@each_sampler
def test_sampler_keeps_data_frames_and_string_labels(sampler, grid):
    pandas = pytest.importorskip("pandas")
    X, y = blobs()
    frame = pandas.DataFrame(X, columns=["east", "north"], index=np.arange(120)[::-1])
    names = pandas.Series(np.array(["mud", "rock", "sand"])[y], frame.index, name="bed")
    sampler = clone(sampler)
    kept, labels = sampler.fit_resample(frame, names)
    rows = pickle.loads(pickle.dumps(sampler)).sample_indices_
    assert 0 < len(rows) < len(X)
    assert kept.equals(frame.iloc[rows])
    assert labels.equals(names.iloc[rows])
    assert clone(sampler).fit_resample(X.tolist(), list(y)) == (X[rows].tolist(), list(y[rows]))


@each_sampler
def test_sampler_works_in_a_pipeline_and_a_grid_search(sampler, grid):
    pipeline = make_pipeline(StandardScaler(), sampler, SVC(kernel="linear", C=100))
    step = pipeline.steps[1][0]
    grid = {f"{step}__{name}": values for name, values in grid.items()}
    assert GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*blobs()).best_score_ > 0.95


def test_two_class_methods_go_one_against_one():
    X, y = blobs()
    pairs = [np.flatnonzero(y != absent) for absent in range(3)]
    expected = {row for rows in pairs for row in rows[potential_support_vectors(X[rows], y[rows])]}
    assert samplers.PSVSampler().fit(X, y).sample_indices_.tolist() == sorted(expected)


def test_fill_sampler_keeps_k_of_each_class():
    assert np.bincount(samplers.FillSampler(4).fit_resample(*blobs())[1]).tolist() == [4, 4, 4]


def test_classes_that_overlap_are_named():
    iris = load_iris()
    with pytest.raises(ValueError, match=r"versicolor against class virginica.*not linearly"):
        samplers.PSVSampler().fit(iris.data, iris.target_names[iris.target])
