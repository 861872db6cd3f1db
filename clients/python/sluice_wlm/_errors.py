class SluiceError(Exception):
    """`code` is one of the API's, such as `queue-timeout`."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class Unavailable(SluiceError):
    """Sluice could not be reached, or asked for the request to be sent again."""


class NotAdmitted(SluiceError):
    """The lease was refused, or ended while it waited. The work has not started."""


class LeaseLost(SluiceError):
    """The lease was revoked, ran for too long, or could not be renewed. The work must stop."""
