"""The errors that a user's data can cause. Each message is a sentence fit to show as it is."""


class DsmError(Exception):
    """The data, not the program, is at fault."""


class ReadError(DsmError):
    """A file is missing, damaged or not what its name says. The message names the file."""


class TextureWarning(UserWarning):
    """A scan was read without its texture. The message names the scan and the file at fault."""


class FitError(DsmError):
    """A scan cannot be registered."""


class BuildError(DsmError):
    """A model cannot be built from these scans."""
