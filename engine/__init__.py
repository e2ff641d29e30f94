"""NeuroSieve's analyses. Nothing here imports Qt."""

__version__ = "0.2.0"

# The version of results folders and saved models. Raising it needs a migration, and a new sample in tests/stored/.
FORMAT = 1

# The first release whose unfinished runs this one can finish. Raise it when a saved split would mean something else.
RESUMES_FROM = "0.1.0"
