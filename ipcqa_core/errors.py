"""Errors whose message is written for the user, and shown without a traceback."""


class IpcqaError(Exception):
    """Something the user can put right."""


class PictureError(IpcqaError, ValueError):
    """A picture cannot be read."""


class ModelError(IpcqaError, ValueError):
    """A model folder is missing, damaged, foreign or too new."""


class BackboneError(IpcqaError):
    """CLIP's weights cannot be had."""


class UsageError(IpcqaError, ValueError):
    """An argument is out of range or names something that does not exist."""


class DataError(IpcqaError, ValueError):
    """Training data or a question table cannot be used."""
