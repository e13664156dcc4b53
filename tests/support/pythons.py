"""An owner's virtual environment, with a project in it as the various installers leave one. It needs no network."""

import json
import subprocess
import sys

SHOP = {
    "pyproject.toml": '[project]\nname = "Shop"\n',
    "src/shop/__init__.py": "def price():\n    return 1\n",
    "src/shop/old.py": "",
    "src/extra.py": "",
}
_TREE = "build/__editable__.shop-1.0-py3-none-any"
_FINDER = """
import importlib.util, sys
MAPPING = {mapping!r}
class Finder:
    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name]) if name in MAPPING else None
sys.meta_path.{adding}Finder())
"""


class Venv:
    def __init__(self, path):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", path], check=True)
        self.path, self.python = path, path / "bin/python"
        [self.site] = path.glob("lib/*/site-packages")
        (self.site / "dependency.py").write_text("")
        self.script("runner", "import sys, dependency\nexec(sys.argv[1])\n")

    def script(self, name, code, directory=None):
        file = (directory or self.path / "bin") / name
        file.parent.mkdir(parents=True, exist_ok=True)
        start = f"/bin/sh\n'''exec' \"{self.python}\" \"$0\" \"$@\"\n' '''" if " " in str(self.python) else self.python
        file.write_text(f"#!{start}\n{code}")
        file.chmod(0o755)

    def on_path(self, env):
        return env | {"PATH": f"{self.path}/bin:{env['PATH']}"}

    def activated(self, env):
        return self.on_path(env) | {"VIRTUAL_ENV": str(self.path)}

    def install(self, root, how="path"):
        """`SHOP`, from the checkout at `root`."""
        mapping = {"shop": f"{root}/src/shop/__init__.py", "extra": f"{root}/src/extra.py"}
        files = {
            "path": {"shop.pth": f"{root}/src\n"},
            "finder": {"_shop.py": _FINDER.format(mapping=mapping, adding="append("), "shop.pth": "import _shop"},
            "first finder": {"_shop.py": _FINDER.format(mapping=mapping, adding="insert(0, "), "s.pth": "import _shop"},
            "egg-link": {"Shop.egg-link": f"{root}/src\n../", "easy-install.pth": f"{root}/src\n"},
            "links": {},
            "link tree": {"shop.pth": f"{root}/{_TREE}\n"},
        }.get(how, {name.removeprefix("src/"): text for name, text in SHOP.items() if name.startswith("src/")})
        if how == "egg-link":
            (root / "src/Shop.egg-info").mkdir()
            (root / "src/Shop.egg-info/PKG-INFO").write_text("Name: Shop\nVersion: 1.0\n")
        else:
            files["shop-1.0.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files)
            files["shop-1.0.dist-info/METADATA"] = "Name: Shop\nVersion: 1.0\n"
        if how not in ("egg-link", "release"):
            origin = {"url": root.as_uri(), "dir_info": {"editable": how != "copy"}}
            files["shop-1.0.dist-info/direct_url.json"] = json.dumps(origin)
        for name in ("shop", "extra.py") if how == "links" else ():
            (self.site / name).symlink_to(root / "src" / name)
        for name in ("shop/__init__.py", "shop/old.py", "extra.py") if how == "link tree" else ():
            (root / _TREE / name).parent.mkdir(parents=True, exist_ok=True)
            (root / _TREE / name).symlink_to(root / "src" / name)
        for name, text in files.items():
            (self.site / name).parent.mkdir(exist_ok=True)
            (self.site / name).write_text(text)
        return self

    def record(self, name):
        """One more file of the project's."""
        (self.site / name).parent.mkdir(exist_ok=True)
        (self.site / name).touch()
        with (self.site / "shop-1.0.dist-info/RECORD").open("a") as record:
            record.write(f"{name},,\n")
