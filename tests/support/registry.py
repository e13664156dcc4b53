"""A package registry on loopback, from which the real pip and npm install. Each name is a package."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile
from functools import cache

from support.loopback import Answer, Loopback

_KEEP = {"cache-control": "max-age=31536000, immutable"}


@cache
def _wheel(name):
    files = {
        f"{name}.py": f"NAME = {name!r}\n",
        f"{name}-1.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{name}-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{name}-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return content.getvalue()


@cache
def _tarball(name):
    files = {"package.json": json.dumps({"name": name, "version": "1.0.0"}), "index.js": f"exports.NAME = {name!r}\n"}
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as tar:
        for path, text in files.items():
            (member := tarfile.TarInfo(f"package/{path}")).size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


class Registry(Loopback):
    @property
    def variables(self):
        return {
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_INDEX_URL": f"{self.url}/simple",
            "PIP_TRUSTED_HOST": "127.0.0.1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "npm_config_registry": f"{self.url}/npm",
            **{f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier")},
        }

    def downloads(self, name):
        return sum(asked.path.startswith(f"/files/{name}-") for asked in self.asked)

    def answer(self, asked):
        kind, _, name = asked.path.strip("/").partition("/")
        if kind == "simple":
            file = f"{name}-1.0-py3-none-any.whl"
            return Answer(f'<a href="/files/{file}">{file}</a>'.encode(), headers={"content-type": "text/html"})
        if kind == "npm":
            digest = base64.b64encode(hashlib.sha512(_tarball(name)).digest()).decode()
            place = {"tarball": f"{self.url}/files/{name}-1.0.0.tgz", "integrity": f"sha512-{digest}"}
            version = {"name": name, "version": "1.0.0", "dist": place}
            return Answer({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}})
        content = (_wheel if name.endswith(".whl") else _tarball)(name.partition("-")[0])
        return Answer(content, headers=_KEEP | {"content-length": str(len(content))})
