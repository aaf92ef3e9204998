"""A real RTSP camera on loopback: mediamtx, fed by ffmpeg."""

import base64
import hashlib
import json
import socket
import subprocess
import time


class Camera:
    def __init__(self, folder, video, password="secret"):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.video = video
        self.server = None
        self.publishers = []
        self._log = folder / "mediamtx.log"
        self._settings = folder / "mediamtx.yml"
        # mediamtx takes only a few special characters in a plain password.
        hashed = "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "admin", "pass": hashed, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        self._settings.write_text(json.dumps(settings))

    def url(self, typed_password="secret", path="sky"):
        return f"rtsp://admin:{typed_password}@127.0.0.1:{self.port}/{path}"

    def start(self):
        with self._log.open("w") as log:
            self.server = subprocess.Popen(["mediamtx", self._settings], stdout=log, cwd=self._log.parent)
        self._await(f"127.0.0.1:{self.port}")
        self.play(self.video, "sky")

    def play(self, video, path):
        play = ["ffmpeg", "-v", "quiet", "-nostdin", "-re", "-stream_loop", "-1", "-i", video]
        send = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{self.port}/{path}"]
        self.publishers.append(subprocess.Popen(play + send))
        self._await(f"is publishing to path '{path}'")

    def stop(self):
        for process in (self.server, *self.publishers):
            if process:
                process.kill()
                process.wait()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def _await(self, words):
        deadline = time.monotonic() + 30
        while words not in self._log.read_text():
            assert self.server.poll() is None and time.monotonic() < deadline, self._log.read_text()
            time.sleep(0.05)
