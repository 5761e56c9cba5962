"""The practice site: a login, a consent banner, a lobby and a canvas slot to test against."""

from .layout import meter_regions
from .server import FAULTS, RENDERERS, make_server
from .switches import BUGS, HARMLESS_CHANGES

__all__ = ["BUGS", "FAULTS", "HARMLESS_CHANGES", "RENDERERS", "make_server", "meter_regions"]
