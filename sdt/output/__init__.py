"""Results to files in an output directory."""
