"""Holds a slot of a Sluice queue while Python code runs."""

from ._client import Sluice
from ._errors import LeaseLost, NotAdmitted, SluiceError, Unavailable
from ._lease import Lease

__all__ = ["Lease", "LeaseLost", "NotAdmitted", "Sluice", "SluiceError", "Unavailable"]
