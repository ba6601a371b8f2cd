"""Radar detectors, targets and sizing."""
