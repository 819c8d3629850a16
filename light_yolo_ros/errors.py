"""The errors a user can cause. Each message names the cause and, where there is one, the remedy."""


class LightYoloError(Exception):
    """Base class: the command line and the node print these without a traceback."""


class ImageError(LightYoloError, ValueError):
    """Pixels that cannot be decoded or used."""


class DepthError(LightYoloError, ValueError):
    """Depth or a calibration that gives no trustworthy position."""


class SettingError(LightYoloError, ValueError):
    """An option, parameter or recipe value that is not allowed."""


class ModelError(LightYoloError):
    """A model or checkpoint that is missing, damaged or of another kind."""


class DeviceError(LightYoloError):
    """A requested device or back end that does not work here."""


class DataError(LightYoloError):
    """A data set, label file, video or bag that cannot be read."""


class OutputError(LightYoloError):
    """A result that cannot be written without destroying something."""
