from ._model import Info


class Error(Exception):
    """A refusal by the sidecar or the ledger. `status` is the HTTP status that suits it."""

    code = "internal"
    status = 500


class Invalid(Error):
    code, status = "invalid", 400


class NotFound(Error):
    code, status = "not_found", 404


class Expired(Error):
    """The thread has an earlier turn, but retention has removed its result."""

    code, status = "expired", 410


class Conflict(Error):
    """The ID was used for something else, or the run's state does not allow the call."""

    code, status = "conflict", 409


class Fenced(Error):
    code, status = "fenced", 409


class TooLarge(Error):
    code, status = "too_large", 413


class Refused(Error):
    """This pod is draining or full. Another may take the run."""

    code, status = "refused", 503


class Unavailable(Error):
    """The sidecar or the ledger is out of reach, or this process is shutting down. The call may be repeated."""

    code, status = "unavailable", 503


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def refusal(code: str, message: str) -> Error:
    return _BY_CODE.get(code, Error)(message)


def not_a_sidecar(address: str, status: int | str) -> Error:
    return Error(f"{address} answered {status}, and not as a sidecar would")


class RunError(Exception):
    """A run ended without a result. `message` is its handler's error, if it raised one."""

    def __init__(self, info: Info, message: str = "") -> None:
        super().__init__(info, message)
        self.info, self.message = info, message

    def __str__(self) -> str:
        return ": ".join(filter(None, [f"run {self.info.id!r} is {self.info.state}", self.message or self.info.cause]))


class NotDone(Exception):
    """Raise it from an effect to say that nothing happened. Any other error leaves the outcome unknown."""
