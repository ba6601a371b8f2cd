"""The course: its server, the components of lessons, the operator task and problem sets."""

OUTPUT_DIRECTORY_VARIABLE = "SDT_TEACH_OUT"
"""The environment variable through which `sdt teach` passes --out to the notebooks."""
