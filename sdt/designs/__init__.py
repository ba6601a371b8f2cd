"""One file a design: its settings, the trials to draw, and the analysis of their counts."""
