import json

import jmespath
import pytest
from jsonschema import Draft202012Validator

from laneherd.core.config.model import read_config
from laneherd.core.documents.patterns import matching
from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.documents.yaml_text import yaml_text
from laneherd.core.errors import Refusal
from laneherd.core.scheduling.work import Work
from laneherd.core.setup.conversion import MAX_ENTRIES, Draft
from laneherd.core.setup.first_config import config_text
from laneherd.core.setup.from_armada import from_armada
from laneherd.core.setup.from_jackherd import from_jackherd
from laneherd.core.sources.source_file import read_source
from laneherd.engine.projects.schemas import config_schema
from laneherd.sources.files import recipes

SCHEMA = Draft202012Validator(config_schema())
SOURCE = {"name": "bugs", "command": ["bugs", "--json"], "map": {"id": ".n", "updatedAt": ".at"}}


def jackherd(keys, taken=()):
    return from_jackherd(json.dumps(keys), "config.json", Draft(), taken)


def armada(text, boards=()):
    return from_armada(text, Draft(), boards, recipes())


def written(conversion):
    """As it is read back from the file, which has to be valid and to fit its schema."""
    document = read_yaml(config_text(conversion.config.keys, [], [conversion.file], False), "config.yaml")
    read_config({}, [document])
    SCHEMA.validate(document.data)
    return document.data


def left(conversion):
    return {each.key: each.reason for each in conversion.left}


def test_every_jackherd_key_with_a_counterpart_is_carried_over():
    conversion = jackherd(
        {
            "baseBranch": "develop",
            "commands": {"test": "bun test", "install": "bun install", "dev": "bun dev", "format": "bun fmt"},
            "lanes": {"copy": ["api/.env"]},
            "models": {"implement": "claude-small-1", "review": "claude-large-1"},
            "terminal": {"adapter": "herdr"},
            "plans": {
                "context": {"warnAt": 0.85, "alertAt": 0.9, "coordinator": {"warnAt": 40}, "defaultWindow": 5000}
            },
            "watch": {
                "deploy": {"workflow": "ship.yml", "environments": ["live"]},
                "feedback": {"ignore": ["lint[bot]"]},
                "previews": {"deployments": True, "authors": ["pages[bot]"], "urlPattern": "at (?<url>\\S+)"},
            },
            "check": {
                "lintFilesCommand": "bunx biome check",
                "checks": [{"name": "schema", "command": "make schema", "globs": ["db/**"]}],
                "reviewerRoutes": [
                    {"reviewer": "jh-security-audit", "globs": ["auth/**"]},
                    {"reviewer": "wording", "globs": ["*.md"], "why": "Plain words"},
                ],
                "generatorOwned": [{"glob": "gen/**", "generator": "make gen"}],
                "buildArtifacts": ["out/**"],
                "publicContent": {"globs": ["sdk/**"], "exclude": ["sdk/tests/**"]},
            },
        }
    )
    assert conversion.left == []
    assert written(conversion) == {
        "base_branch": "develop",
        "approval": "publish",
        "commands": {"test": "bun test", "install": "bun install", "dev": "bun dev", "format": "bun fmt"},
        "lanes": {"copy": ["api/.env"]},
        "agents": {
            "profiles": {
                "claude": {"model": "claude-small-1", "terminal": "herdr"},
                "review": {"kind": "claude", "model": "claude-large-1"},
            },
            "context": {"window": 5000, "warn": 85, "alert": 90, "coordinator": {"warn": 40}},
        },
        "watch": {
            "deploy": {"workflow": "ship.yml", "environments": ["live"]},
            "feedback": {"ignore": ["lint[bot]"]},
            "previews": {"deployments": True, "authors": ["pages[bot]"], "url_pattern": "at (?P<url>\\S+)"},
        },
        "check": {
            "lint_files": "bunx biome check",
            "checks": [{"name": "schema", "run": "make schema", "paths": ["db/**"]}],
            "reviewers": [
                {"name": "security", "paths": ["auth/**"], "profile": "review"},
                {"name": "wording", "paths": ["*.md"], "why": "Plain words", "profile": "review"},
            ],
            "generated": [{"paths": "gen/**", "by": "make gen"}],
            "build_output": ["out/**"],
            "published": {"paths": ["sdk/**"], "exclude": ["sdk/tests/**"]},
        },
    }


@pytest.mark.parametrize(
    ("keys", "key", "reason"),
    [
        ({"responseLanguage": "fr"}, "responseLanguage", "English"),
        ({"board": {"term": "sprint"}}, "board.term", "any board"),
        ({"colour": {"dark": True}}, "colour.dark", "no such setting"),
        ({"commands": "make"}, "commands", "no such setting"),
        ({"commands": {"test": ["make"]}}, "commands.test", "must be text"),
        ({"lanes": {"copy": ["../.env"]}}, "lanes.copy", "outside the repository"),
        ({"plans": {"context": {"warnAt": 0.95}}}, "plans.context.warnAt", 'above "alert"'),
        ({"watch": {"previews": {"urlPattern": "("}}}, "watch.previews.urlPattern", "no regular expression"),
        ({"check": {"checks": [{"name": "a"}]}}, "check.checks[0]", "command"),
        ({"check": {"checks": ["make"]}}, "check.checks", "list of keys"),
        ({"check": {"checks": [{}] * (MAX_ENTRIES + 1)}}, "check.checks", "limit"),
        ({"check": {"reviewerRoutes": [{"reviewer": "mine"}]}}, "check.reviewerRoutes[0]", '"why"'),
        ({"watch": {"sources": [SOURCE | {"command": "bugs"}]}}, "watch.sources[0]", "as a list"),
        ({"watch": {"sources": [SOURCE | {"items": ".a | length"}]}}, "watch.sources[0]", "no path"),
        ({"watch": {"sources": [SOURCE | {"map": {"id": ".n"}}]}}, "watch.sources[0]", "updated_at"),
        ({"watch": {"sources": [SOURCE | {"every": "5"}]}}, "watch.sources[0].every", "minutes"),
        ({"watch": {"sources": [SOURCE | {"ignoreAuthors": ["me"]}]}}, "watch.sources[0].ignoreAuthors", "author"),
        ({"watch": {"sources": [SOURCE | {"retry": 1}]}}, "watch.sources[0].retry", "no such setting"),
    ],
)
def test_a_key_that_is_not_carried_over_is_named_with_the_reason(keys, key, reason):
    conversion = jackherd(keys)
    assert [*left(conversion)] == [key] and reason in left(conversion)[key]
    assert written(conversion) == {"approval": "publish"}


def test_what_is_switched_off_stays_so():
    conversion = jackherd({"watch": {"feedback": False}, "terminal": {"adapter": "none"}, "baseBranch": None})
    assert (written(conversion), conversion.left) == (
        {"approval": "publish", "watch": {"feedback": {"report": False}}},
        [],
    )


def test_a_source_keeps_all_its_keys():
    more = {"every": 2, "items": ".all", "ignoreAuthors": ["me"], "reportLimit": 9, "lane": "api"}
    fields = {"id": ".n", "updatedAt": ".at", "author": ".by", "level": ".level"}
    conversion = jackherd({"watch": {"sources": [SOURCE | more | {"map": fields, "reportOn": ["level", "updatedAt"]}]}})
    assert conversion.left == []
    assert conversion.files == {
        "sources/bugs.yaml": {
            "name": "bugs",
            "command": ["bugs", "--json"],
            "items": "all",
            "map": {"id": "n", "updated_at": "at", "author": "by", "level": "level"},
            "every": "2m",
            "report_on": ["level", "updated_at"],
            "ignore_authors": ["me"],
            "report_limit": 9,
            "lane": "api",
        }
    }


@pytest.mark.parametrize(
    ("path", "item", "found"),
    [
        (".", 7, 7),
        (".a.b", {"a": {"b": 1}}, 1),
        (".a[-1].b", {"a": [{"b": 1}, {"b": 2}]}, 2),
        (".a[-1].b", {"a": []}, None),
        (".a.[0][1]", {"a": [[1, 2]]}, 2),
        (".[1]", [1, 2], 2),
        ("[0].a", [{"a": 1}], 1),
        (".due-date.10020", {"due-date": {"10020": 3}}, 3),
        (".$id", {"$id": 1}, 1),
        (".größe", {"größe": 1}, 1),
        (".true", {"true": 1}, 1),
        (".not.or", {"not": {"or": 1}}, 1),
        (".nothing", {"nothing": 1}, 1),
    ],
)
def test_a_converted_path_finds_the_same_value(path, item, found):
    conversion = jackherd({"watch": {"sources": [SOURCE | {"map": SOURCE["map"] | {"title": path}}]}})
    source = read_source(read_yaml(yaml_text(conversion.files["sources/bugs.yaml"]), ""), "bugs", {}).source
    assert jmespath.search(source.fields["title"], item) == found


def test_no_source_takes_the_place_of_another():
    sources = [SOURCE | {"name": name} for name in ("Bugs", "bugs", "../my bugs", "ours")]
    conversion = jackherd({"watch": {"sources": sources}}, taken=["ours"])
    assert [*conversion.files] == ["sources/bugs.yaml", "sources/bugs-2.yaml", "sources/my-bugs.yaml"]
    assert "already" in left(conversion)["watch.sources[3]"]
    assert "belongs to a project" in left(jackherd({"watch": {"sources": [SOURCE]}}, taken=None))["watch.sources[0]"]


ARMADA = """
project = {name = "Shop"}
github = {repository = "acme/shop"}
git = {sign = "off"}
brief = {extra = "RULES.md"}
merge = {queue_retest = "ci"}
tracker = {program_root = "SHOP-1", parked_label = "later", lint = {title_max = 70, in_short_parts = ["Why"]}}
policy = {max_workers = 6, silence_minutes = 20, quiet_minutes = 30, plans = "pre-approved", approval_label = "ask"}
gates = {required_checks = ["ci"], local_commands = ["npm ci", "cd web && npm test", "npm test"]}
ci = {setup_steps = ["Fetch *"], known_failure = [{check = "ci", pattern = "slow start", ticket = "SHOP-9"}]}
acceptance = [{name = "image", command = "make image", paths = ["ops/**"]}, {name = "b", command = "armada run -- x"}]
deploy.target = [{name = "api", github_environment = "live", smoke = "make smoke"}]

[herdr]
profiles.back = {harness = "codex", model = "m", extra_args = ["-v"], permissions = "full"}
routing = [{labels = ["api", "db"], profile = "back"}]

[conductor]
default_profile = "front"
profiles.front = {agent = "claude", model = "large-9-1m", effort = "high", when = "pages"}
profiles.back = {agent = "claude"}
routing = [{labels = ["x"], profile = "gone"}]
"""


def test_armadas_settings_become_a_config_and_a_tracker_board():
    conversion = armada(ARMADA)
    assert written(conversion) == {
        "forge": {"kind": "github", "repo": "acme/shop"},
        "commands": {"install": "npm ci", "test": "sh -c 'cd web && npm test' && npm test"},
        "lanes": {
            "max": 6,
            "report_within": "30m",
            "pipeline": "lane",
            "pipelines": {"ask": "plan-first", "plan-approved": "lane", "ask, plan-approved": "plan-first"},
            "sign": False,
            "conventions": "RULES.md",
        },
        "merge": {
            "required_checks": ["ci"],
            "behind": "update",
            "acceptance": {"image": {"run": "make image", "paths": ["ops/**"]}},
        },
        "ci": {"setup_steps": ["Fetch *"], "flakes": [{"pattern": "slow start", "check": "ci", "note": "SHOP-9"}]},
        "watch": {"deploy": {"environments": ["live"], "smoke": {"live": "make smoke"}}},
        "agents": {
            "silent_after": "20m",
            "default": "front",
            "profiles": {
                "back": {"kind": "codex", "terminal": "herdr", "model": "m", "args": ["-v"]},
                "front": {"kind": "claude", "effort": "high", "description": "pages"},
            },
            "routes": [{"label": "api", "profile": "back"}, {"label": "db", "profile": "back"}],
        },
    }
    assert conversion.files["boards/linear.yaml"] == {
        "tracker": "linear",
        "with": {"token": "${{ secrets.LINEAR_API_KEY }}"},
        "root": "SHOP-1",
        "ready_label": "ready-for-agent",
        "hold_labels": ["later"],
        "lint": {"sections": ["Why"], "title_max": 70},
    }
    assert set(left(conversion)) == {
        "project.name",
        "acceptance[1]",
        "herdr.profiles.back.permissions",
        "conductor.profiles.front.model",
        "conductor.profiles.back",
        "conductor.routing[0]",
    }


def test_armadas_rules_in_words_become_ask_when_and_one_that_cannot_makes_every_merge_ask():
    conversion = armada('[policy]\nmerge_approval = "it shows"\nvalidation = [{when = "a design", then = "show it"}]')
    assert written(conversion)["ask_when"] == ["it shows", "a design"]
    assert [each.key for each in conversion.left] == ["policy.validation[0].then"]
    assert written(armada(f'policy.merge_approval = "{"x" * 1001}"'))["approval"] == "merge"


def test_plans_still_wait_for_approval_where_armada_had_them_wait():
    assert written(armada(""))["lanes"]["pipeline"] == "plan-first"


def test_of_two_tools_the_first_keeps_its_value():
    first = jackherd({"commands": {"test": "bun test"}})
    second = from_armada('gates.local_commands = ["make"]', first.config, [], recipes())
    assert written(second)["commands"] == {"test": "bun test"}
    assert "another value" in left(second)["gates.local_commands"]


def test_a_file_that_cannot_be_parsed_is_refused_with_its_line():
    with pytest.raises(Refusal, match=r"config.json:2: not valid JSON"):
        from_jackherd("{\n// mine\n}", "config.json", Draft(), ())
    with pytest.raises(Refusal, match=r"not valid TOML.*line 2"):
        armada("a = 1\n[b\n")


@pytest.mark.parametrize(
    ("labels", "pipeline"), [(["plan-approved"], "lane"), (["Plan-Approved", "needs-plan-approval"], "plan-first")]
)
def test_a_ticket_with_both_plan_labels_waits_for_approval(labels, pipeline):
    lanes = read_config({}, [read_yaml(yaml_text(armada("").config.keys), "")]).lanes
    assert lanes.pipeline_for(Work.model_construct(labels=labels)) == pipeline


@pytest.mark.parametrize(
    ("glob", "matched", "exact"),
    [
        ("src/*.@(ts|js)", ["src/a.ts", "src/a.js"], True),
        ("src/a.(css|@(ts))?(x)", ["src/a.ts", "src/a.tsx", "src/a.css"], True),
        ("app/(shop)/*", ["app/(shop)/1.ts"], True),
        ("src/*.+(ts|js)", ["src/a.ts", "src/a.tsx", "src/a.js"], False),
        ("src/!(*.test).js", ["src/a.js"], False),
        ("app/*/{1..3}.ts", ["app/(shop)/1.ts"], False),
    ],
)
def test_an_extended_glob_checks_no_less_than_it_did(glob, matched, exact):
    own, public = {"name": "a", "command": "a", "globs": [glob]}, {"globs": ["src/"], "exclude": [glob]}
    conversion = jackherd({"check": {"checks": [own], "publicContent": public}})
    check, files = written(conversion)["check"], ["src/a.ts", "src/a.tsx", "src/a.js", "src/a.css", "app/(shop)/1.ts"]
    assert matching(files, check["checks"][0]["paths"]) == matched
    assert bool(check["published"]["exclude"]) == exact == (not conversion.left)


def test_armadas_leading_lint_and_typecheck_keep_their_names():
    lines = {"install": "bundle install", "lint": "make lint", "typecheck": "pnpm type-check", "test": "make spec"}
    assert written(armada(f"gates.local_commands = {[*lines.values()]}"))["commands"] == lines
