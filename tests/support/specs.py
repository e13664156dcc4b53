"""The published schemas against which fakes are checked. As a program, it fails and says which are missing."""

import os
import sys
from pathlib import Path

SPECS = {
    "herdr-api.schema.json": (
        "the output of `herdr api schema --json` (herdr 0.8.2)",
        "the herdr tests in tests/real/terminals/ and tests/real/agents/test_pi.py",
    ),
    "jira-cloud-v3.subset.openapi.json": (
        "https://developer.atlassian.com/cloud/jira/platform/swagger-v3.v3.json, cut down to the paths myself, "
        "search/jql, and issue/{issueIdOrKey} with its comment and transitions",
        "the Jira tests in tests/real/test_tracker_schemas.py",
    ),
    "linear-schema.graphql": (
        "packages/sdk/src/schema.graphql in https://github.com/linear/linear",
        "the Linear tests in tests/real/test_tracker_schemas.py",
    ),
}
"""By file: where it comes from, and which tests need it."""


def lacking(names):
    """The message about those of them that are missing, if any are."""
    folder = os.environ.get("LANEHERD_TEST_SPECS")
    missing = [name for name in names if not (folder and Path(folder, name).is_file())]
    if not missing:
        return None
    where = f"{folder} (LANEHERD_TEST_SPECS)" if folder else "LANEHERD_TEST_SPECS, which is not set"
    entries = [f"  {name}\n    from: {SPECS[name][0]}\n    needed by: {SPECS[name][1]}" for name in missing]
    way_out = "Next: put each in one directory, under that name, and set LANEHERD_TEST_SPECS to its path."
    return "\n".join([f"Published schemas are missing from {where}:", *entries, way_out])


def published(name):
    if message := lacking([name]):
        raise FileNotFoundError(message)
    return Path(os.environ["LANEHERD_TEST_SPECS"], name).read_text("utf-8")


if __name__ == "__main__":
    if message := lacking(SPECS):
        sys.exit(f"{message}\nOr run all tests, of which those will fail: make -k programs test-outage test-busy")
