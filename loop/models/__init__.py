"""Language and vision models: one adapter a provider, one retry loop, prices and the ledger.

Importing this package imports no SDK; `open_model` imports the one that it needs.
"""

from loop.models.adapter import Ask, Message, Picture, Reply, Role
from loop.models.ledger import Ledger
from loop.models.model import Model, open_model
from loop.models.providers import KEY_VARIABLES, key_variables, resolve
from loop.models.vision import ModelVision

__all__ = [
    "KEY_VARIABLES",
    "Ask",
    "Ledger",
    "Message",
    "Model",
    "ModelVision",
    "Picture",
    "Reply",
    "Role",
    "key_variables",
    "open_model",
    "resolve",
]
