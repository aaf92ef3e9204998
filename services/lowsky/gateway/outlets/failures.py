"""Why a message wasn't delivered. The text is safe to log."""

import smtplib
import ssl

from lowsky.core.errors import LowskyError

TIMEOUT_S = 15.0  # for each step of a delivery
PLAIN_REFUSAL_S = 5.0
VAGUE_REFUSAL_S = 120.0
BAD_LOGIN_WAIT_S = 60.0  # servers lock out those who keep trying


class UndeliveredError(LowskyError):
    """Any other message would have failed too."""

    def __init__(self, cause: str, wait_s: float = 0.0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s  # at least, until the next try


class RejectedError(UndeliveredError):
    """The receiver said no, and this message may be why."""

    def __init__(self, cause: str, patience_s: float, wait_s: float = 0.0) -> None:
        super().__init__(cause, wait_s)
        self.patience_s = patience_s  # until later messages may go first


def cause_of(error: Exception) -> str:
    """A library's own text isn't used, since it may quote an address or a header."""
    match error:
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message}); see ca_file"
        case ssl.SSLError():
            return f"TLS failed ({error.reason or type(error).__name__}); does that port use TLS?"
        case TimeoutError():
            return f"it gave no answer in {TIMEOUT_S:g} s"
        case smtplib.SMTPServerDisconnected(__context__=OSError() as reason):
            return cause_of(reason)
        case smtplib.SMTPResponseException():
            return f"it answered {error.smtp_code}"
        case ConnectionResetError():
            return "it hung up; check the port, and whether that uses TLS"
        case OSError(strerror=str()):
            return f"it can't be reached ({error.strerror})"
    return f"the exchange broke off ({type(error).__name__})"
