"""Kinds whose pods are put together by their operator, so that paths alone cannot give their size."""
