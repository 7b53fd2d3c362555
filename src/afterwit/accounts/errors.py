import math

from afterwit.errors import AfterwitError


class NotSignedInError(AfterwitError):
    """No session, token or password shows who is asking."""


class ForbiddenError(AfterwitError):
    """This caller may not do that."""


class RateLimitError(AfterwitError):
    def __init__(self, retry_after: float) -> None:
        self.retry_after = max(1, math.ceil(retry_after))
        super().__init__(f"Too many requests. Try again in {self.retry_after} seconds.")
