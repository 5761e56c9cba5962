"""The practice site: a login, a consent banner, a lobby and a canvas slot to test against."""

from .server import FAULTS, RENDERERS, make_server

__all__ = ["FAULTS", "RENDERERS", "make_server"]
