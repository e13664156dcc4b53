"""What `make docs` runs."""

from pathlib import Path

from .pages import filled

for page in sorted((Path(__file__).parents[2] / "docs").rglob("*.md")):
    if (new := filled(old := page.read_text("utf-8"))) != old:
        page.write_text(new, "utf-8")
        print(f"wrote {page}")
