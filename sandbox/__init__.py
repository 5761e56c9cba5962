"""The practice site: a login, a consent banner, a lobby and a canvas slot to test against."""

from .arcade import fault_notes
from .layout import meter_regions
from .server import FAULTS, RENDERERS, make_server
from .switches import BUGS, HARMLESS_CHANGES, REDESIGNS

__all__ = [
    "BUGS",
    "FAULTS",
    "HARMLESS_CHANGES",
    "REDESIGNS",
    "RENDERERS",
    "fault_notes",
    "make_server",
    "meter_regions",
]
