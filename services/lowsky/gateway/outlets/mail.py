"""One plain-text email to all of an outlet's recipients."""

import smtplib
import socket
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, parseaddr

from lowsky.core.logs import logger
from lowsky.core.outlet_settings import EmailSettings, plain_ascii
from lowsky.core.wording import printable
from lowsky.gateway.outlets import failures
from lowsky.gateway.outlets.credentials import secret_of, tls_context
from lowsky.gateway.outlets.failures import RejectedError, UndeliveredError
from lowsky.gateway.outlets.message import Message

PORTS = {"starttls": 587, "tls": 465, "none": 25}
LONGEST_SUBJECT = 200


class Mail:
    def __init__(self, settings: EmailSettings) -> None:
        self._settings = settings
        self._password = secret_of(settings, "password", plain_ascii)
        self._tls = tls_context(settings) if settings.uses_tls else None

    def send(self, message: Message) -> None:
        content = letter(self._settings, message).as_bytes()
        with closing(self._connect()) as server:
            self._log_in(server)
            self._address(server)
            code, text = server.data(content)
            if code >= 500:
                raise RejectedError(_said("the message", code, text), failures.PLAIN_REFUSAL_S)
            if code != 250:
                raise UndeliveredError(_said("the message", code, text))
            with suppress(OSError):  # it has the message
                server.quit()

    def _connect(self) -> smtplib.SMTP:
        host, security = self._settings.host, self._settings.security
        port, own_name = self._settings.port or PORTS[security], socket.gethostname()  # or smtplib asks DNS
        if security == "tls":
            return smtplib.SMTP_SSL(host, port, own_name, timeout=failures.TIMEOUT_S, context=self._tls)
        return smtplib.SMTP(host, port, own_name, timeout=failures.TIMEOUT_S)

    def _log_in(self, server: smtplib.SMTP) -> None:
        server.ehlo_or_helo_if_needed()
        if self._settings.security == "starttls":
            if not server.has_extn("starttls"):
                raise UndeliveredError("it offers no STARTTLS; see `security`")
            server.starttls(context=self._tls)
            server.ehlo_or_helo_if_needed()
        if self._settings.username and self._password:
            if not server.has_extn("auth"):
                raise UndeliveredError("it offers no login; see `security` and `username`")
            try:
                server.login(self._settings.username, self._password)
            except smtplib.SMTPAuthenticationError as error:  # its text may repeat what it was sent
                cause = f"it refused the login ({error.smtp_code})"
                raise UndeliveredError(cause, failures.BAD_LOGIN_WAIT_S) from None

    def _address(self, server: smtplib.SMTP) -> None:
        """Unlike `sendmail`, this doesn't leave out a recipient that the server only asks to try later."""
        code, text = server.mail(self._settings.sender)
        if code != 250:
            raise UndeliveredError(_said("the sender", code, text))
        refusals = []
        for recipient in self._settings.to:
            code, text = server.rcpt(recipient)
            if code >= 500:
                refusals.append(_said(recipient, code, text))
            elif code not in (250, 251):
                raise UndeliveredError(_said(recipient, code, text))
        if len(refusals) == len(self._settings.to):
            raise UndeliveredError(refusals[0])
        for refusal in refusals:
            logger().warning("an email goes only to its other recipients", cause=refusal)


def letter(settings: EmailSettings, message: Message) -> EmailMessage:
    mail = EmailMessage(SMTP)
    mail["From"], mail["To"] = settings.sender, ", ".join(settings.to)
    # =? would start an encoded word, which can spell anything.
    mail["Subject"] = f"[lowsky] {message.summary[:LONGEST_SUBJECT]}".replace("=?", "= ?")
    mail["Date"] = formatdate(usegmt=True)
    mail["Message-ID"] = f"<{message.key}@{parseaddr(settings.sender)[1].rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(message.as_text(), cte="quoted-printable")
    return mail


def _said(about: str, code: int, text: bytes) -> str:
    return f"it answered {code} to {about}: {printable(text.decode(errors='replace'))[:200]}"
