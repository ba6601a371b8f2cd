"""Experiment settings: validation, loading, and expansion into conditions."""
