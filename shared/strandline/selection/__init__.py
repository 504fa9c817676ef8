"""Choosing the rows of a training set that matter to a classifier. See docs/selection.md."""

from strandline.selection.filling import fill
from strandline.selection.psv import potential_support_vectors
from strandline.selection.skeleton import skeleton_edit
from strandline.selection.soft_margin import soft_margin_summary

__all__ = ["fill", "potential_support_vectors", "skeleton_edit", "soft_margin_summary"]
