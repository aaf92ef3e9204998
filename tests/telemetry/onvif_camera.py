"""An ONVIF camera on loopback, after the Core, Media and PTZ specifications."""

import base64
import hashlib
import re
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree.ElementTree import fromstring

SOAP = "http://www.w3.org/2003/05/soap-envelope"
WSSE = "{http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd}"
WSU = "{http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd}"
SERVICES = {
    "/onvif/device_service": "http://www.onvif.org/ver10/device/wsdl",
    "/media": "http://www.onvif.org/ver10/media/wsdl",
    "/media2": "http://www.onvif.org/ver20/media/wsdl",
    "/ptz": "http://www.onvif.org/ver20/ptz/wsdl",
}
SPACES = "http://www.onvif.org/ver10/tptz/PanTiltSpaces/"
FAULT = (
    "<s:Fault><s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>ter:{}</s:Value></s:Subcode></s:Code>"
    "<s:Reason><s:Text>{}</s:Text></s:Reason></s:Fault>"
)


class OnvifCamera(ThreadingHTTPServer):
    def __init__(self, password="secret", login="token", version="media", heads=1, named_port=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.password, self.login, self.version, self.heads = password, login, version, heads
        self.port = self.server_port
        self.named = f"http://127.0.0.1:{named_port or self.port}"  # the address that its replies give
        self.position = '<tt:PanTilt x="0.5" y="0.25"/><tt:Zoom x="0"/>'
        self.space = "PositionGenericSpace"
        self.override = None  # a status and a body, in place of every answer
        self.actions, self.heard, self.nonces = [], b"", set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def now(self):
        return time.time() - 3 * 86_400

    def answer(self, action, request):
        if action == "GetSystemDateAndTime":
            now = datetime.fromtimestamp(self.now(), UTC)
            clock, date = (
                "".join(f"<tt:{part}>{getattr(now, part.lower())}</tt:{part}>" for part in parts)
                for parts in (("Hour", "Minute", "Second"), ("Year", "Month", "Day"))
            )
            moment = f"<tt:UTCDateTime><tt:Time>{clock}</tt:Time><tt:Date>{date}</tt:Date></tt:UTCDateTime>"
            return f"<SystemDateAndTime>{moment}</SystemDateAndTime>"
        if action == "GetServices" and self.version != "old":
            return "".join(
                f"<Service><Namespace>{SERVICES[path]}</Namespace><XAddr>{self.named}{path}</XAddr></Service>"
                for path in (f"/{self.version}", "/ptz")
            )
        if action == "GetCapabilities":
            media, ptz = (f"<tt:XAddr>{self.named}/{path}</tt:XAddr>" for path in ("media", "ptz"))
            return f"<Capabilities><tt:Media>{media}</tt:Media><tt:PTZ>{ptz}</tt:PTZ></Capabilities>"
        if action == "GetProfiles":
            return '<Profiles token="fixed"/>' + "".join(map(self.profile, range(self.heads)))
        if action == "GetStatus" and request.findtext("{*}ProfileToken") == f"head&{self.heads - 1}":
            idle = "<tt:MoveStatus><tt:PanTilt>IDLE</tt:PanTilt></tt:MoveStatus>"
            return f"<PTZStatus><tt:Position>{self.position}</tt:Position>{idle}</PTZStatus>"
        return None

    def profile(self, head):
        space = "tt:DefaultAbsolutePantTiltPositionSpace"
        ptz = f"<tt:NodeToken>{head}</tt:NodeToken><{space}>{SPACES}{self.space}</{space}>"
        if self.version == "media2":
            ptz = f"<Configurations><PTZ>{ptz}</PTZ></Configurations>"
        else:
            ptz = f"<tt:PTZConfiguration>{ptz}</tt:PTZConfiguration>"
        return f'<Profiles token="head&amp;{head}"><tt:Name>Head {head}</tt:Name>{ptz}</Profiles>'


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        camera, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        envelope = fromstring(body)
        (request,) = envelope.find(f"{{{SOAP}}}Body")
        service, action = request.tag[1:].split("}")
        camera.actions.append(action)
        camera.heard += self.headers.as_bytes() + body
        if camera.override:
            return self.reply(*camera.override, Location=camera.named)
        if action != "GetSystemDateAndTime":
            if camera.login == "token" and not self.has_token(envelope):
                return self.reply(400, FAULT.format("NotAuthorized", f"Try {camera.password}"))
            if camera.login == "basic":
                return self.reply(401, "", **{"WWW-Authenticate": 'Basic realm="r"'})
            if camera.login == "digest" and not self.has_digest():
                return self.reply(401, "", **{"WWW-Authenticate": 'Digest realm="r", nonce="n", qop="auth"'})
        answer = camera.answer(action, request) if SERVICES[self.path] == service else None
        if answer is None:
            return self.reply(400, FAULT.format("ActionNotSupported", ""))
        return self.reply(200, f'<{action}Response xmlns="{service}">{answer}</{action}Response>')

    def has_token(self, envelope):
        if (token := envelope.find(f"{{{SOAP}}}Header/{WSSE}Security/{WSSE}UsernameToken")) is None:
            return False
        nonce, created = base64.b64decode(token.findtext(f"{WSSE}Nonce")), token.findtext(f"{WSU}Created")
        digest = hashlib.sha1(nonce + created.encode() + self.server.password.encode()).digest()
        is_new = nonce not in self.server.nonces
        self.server.nonces.add(nonce)
        return (
            is_new
            and abs(datetime.fromisoformat(created).timestamp() - self.server.now()) < 60
            and token.findtext(f"{WSSE}Username") == "admin"
            and base64.b64decode(token.findtext(f"{WSSE}Password")) == digest
        )

    def has_digest(self):
        def md5(*parts):
            return hashlib.md5(":".join(map(str, parts)).encode()).hexdigest()

        given = dict(re.findall(r'(\w+)="?([^",]*)', self.headers.get("Authorization", "")))
        secret, request = md5("admin", "r", self.server.password), md5("POST", self.path)
        return given.get("response") == md5(
            secret, "n", given.get("nc"), given.get("cnonce"), "auth", request
        )

    def reply(self, status, content, **headers):
        schema = "http://www.onvif.org/ver10/schema"
        text = f'<s:Envelope xmlns:s="{SOAP}" xmlns:tt="{schema}"><s:Body>{content}</s:Body></s:Envelope>'
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/soap+xml"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
