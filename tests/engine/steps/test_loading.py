import pytest

from laneherd.adapters.project.checkout import Checkout
from laneherd.core.errors import Invalid, Refusal
from laneherd.core.pipelines.pipeline import Definition
from laneherd.engine.steps.loading import lane_steps, load_definition, project_pipelines

LEAF = "inputs: {n: {type: integer}}\noutputs: {total: 1}\nsteps: [{id: inner, run: x}]"


@pytest.fixture
def checkout(tmp_path):
    checkout = Checkout(tmp_path, {})
    checkout.pipelines.mkdir(parents=True)
    return checkout


def write(checkout, **pipelines):
    for name, text in pipelines.items():
        (checkout.pipelines / f"{name}.yaml").write_bytes(text.encode())


def calls(name, inputs="{}", times=1):
    return "steps:" + f"\n- {{uses: pipeline.call, with: {{pipeline: {name}, inputs: {inputs}}}}}" * times


def test_a_name_is_the_projects_file_before_the_built_in(checkout):
    assert "worktree.open" in lane_steps(load_definition(checkout, "lane").definition)
    for name in ("lane.yml", ".#lane.yaml", "notes.md"):
        (checkout.pipelines / name).write_text("steps: [run: x]")
    loaded = load_definition(checkout, "lane")
    assert (loaded.name, loaded.source, lane_steps(loaded.definition)) == ("lane", "lane", [])
    assert project_pipelines(checkout) == ["lane"]
    with pytest.raises(Refusal, match='no pipeline "lame"; did you mean "lane"'):
        load_definition(checkout, "lame")


def test_a_path_starts_at_the_directory_and_a_called_path_at_the_root(checkout, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/main.yml").write_text(calls("sub/leaf.yaml", "{n: 1}"))
    (tmp_path / "sub/leaf.yaml").write_text(LEAF)
    loaded = load_definition(checkout, "main.yml", tmp_path / "sub")
    assert (loaded.name, list(loaded.definition.called)) == ("main", ["sub/leaf.yaml"])
    assert load_definition(checkout, loaded.source) == loaded
    assert Definition.model_validate(loaded.definition.journalled()) == loaded.definition


@pytest.mark.parametrize(
    ("pipelines", "problem"),
    [
        ({"main": calls("leef")}, 'main.yaml:2: there is no pipeline "leef"; did you mean "leaf"'),
        ({"main": calls("x" * 300)}, "main.yaml:2: no file can be named"),
        ({"main": calls("gone.yaml")}, "main.yaml:2: there is no file gone.yaml"),
        ({"main": calls("'${{ lane.name }}'")}, "main.yaml:2: .*cannot hold an expression"),
        ({"main": calls("leaf")}, 'main.yaml:2: the input "n" is missing'),
        ({"main": calls("leaf", "{n: 1, m: 2}")}, 'main.yaml:2: unknown input "m"'),
        ({"main": calls("leaf", "{n: x}")}, 'main.yaml:2: the input "n" must be of the type integer'),
        ({"main": calls("leaf", "{n: 1}") + "\n  \n- {run: x, if: steps.inner}"}, 'no step with the id "inner"'),
        (
            {
                "main": calls("leaf", "{n: 1}").replace("{uses", "{id: c, uses")
                + "\n- {run: x, if: steps.c.outputs.totl}"
            },
            'main.yaml:3: .*did you mean "total"',
        ),
        ({"main": calls("b"), "b": "steps:\n- {run: x, if: item}"}, 'b.yaml:2: "item" exists only'),
        ({"main": calls("b"), "b": "steps: ["}, "b.yaml:.*not valid YAML"),
        ({"main": calls("lane") + "\ntriggers: [interval: 1h]"}, 'main.yaml:3: .*"worktree.open" needs one'),
        (
            {"main": calls("./.laneherd/../.laneherd/pipelines/main.yaml")},
            r"a call cycle: \S+main.yaml calls \S+main.yaml",
        ),
        (
            {"main": calls("b"), "b": calls("c"), "c": calls("main")},
            r"c.yaml:2: a call cycle: \S+main.yaml calls \S+b.yaml, which calls \S+c.yaml, which calls \S+main.yaml",
        ),
        (
            {"main": calls("p0"), **{f"p{n}": calls(f"p{n + 1}") for n in range(10)}, "p10": "steps: []"},
            "main.yaml:2: .*limit of 10 levels",
        ),
        (
            {"main": calls("b", times=50), "b": calls("c", times=50), "c": calls("leaf", "{n: 1}", times=50)},
            "limit of 100,000 steps",
        ),
    ],
)
def test_a_bad_call_is_refused_at_its_line(checkout, pipelines, problem):
    write(checkout, leaf=LEAF, **pipelines)
    with pytest.raises(Invalid, match=problem) as refusal:
        load_definition(checkout, "main")
    assert len(refusal.value.problems) == 1


@pytest.mark.parametrize(
    "save", [lambda text: text.replace("\n", "\r\n"), lambda text: f"\ufeff{text}"], ids=["CRLF", "BOM"]
)
def test_a_file_saved_on_windows_loads_like_a_clean_one(checkout, save):
    text = "name: 夜間\nsteps:\n- run: |\n    echo привет\n    echo 🐑\n"
    write(checkout, main=save(text))
    (checkout.settings / "config.yaml").write_bytes(save("commands:\n  test: |\n    echo 夜\n    make\n").encode())
    pipeline = load_definition(checkout, "main").definition.pipeline
    assert (pipeline.name, pipeline.steps[0].run) == ("夜間", "echo привет\necho 🐑\n")
    assert Checkout(checkout.root, {"XDG_CONFIG_HOME": str(checkout.root)}).config().commands.test == "echo 夜\nmake"


def test_a_thousand_steps_that_read_each_other_load(checkout):
    chain = "".join(f"\n- {{id: s{n + 1}, run: [echo, '${{{{ steps.s{n}.stdout }}}}']}}" for n in range(999))
    write(checkout, main="steps:\n- {id: s0, run: x}" + chain)
    assert len(load_definition(checkout, "main").definition.pipeline.steps) == 1000


ASK = "{id: a, uses: agent.prompt, with: {prompt: Go, schema: {properties: {ok: {type: boolean}}}}}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps: [{uses: agent.prompt, with: {prompt: Go, profile: claud}}]", 'did you mean "claude"'),
        ("steps: [{uses: agent.prompt, with: {prompt: Go, ref: main}}]", 'goes with "worktree: true"'),
        ("steps: [{uses: http, with: {url: example.com}}]", "begins with http://"),
        ("triggers: [event: pr.merge]\nsteps: []", 'did you mean "pr.merged"'),
        ("triggers: [interval: 5s]\nsteps: []", "the least is 10s"),
        ("steps: [{id: a, run: x}, {run: x, if: 'steps.a.stdout > `3`'}]", "is text and 3 is a number"),
        ("steps: [{id: a, run: x}, {run: x, if: steps.a.exit_code == '0'}]", 'is a number and "0" is text'),
        ("inputs: {n: {}}\nsteps: [{run: x, if: 'inputs.n == `true`'}]", "is text and true is"),
        ("steps: [{id: a, run: x}, {run: x, for_each: steps.a.stdout}]", "needs a list"),
        (f"steps: [{ASK}, {{run: x, if: steps.a.data.okay}}]", 'did you mean "ok"'),
        ("steps: [{id: a, uses: agent.prompt, with: {prompt: Go}}, {run: x, if: steps.a.data.ok}]", '"schema"'),
        ("outputs: {o: '${{ steps.a }}'}\nsteps: []\nfinally: [{id: a, run: x}]", "has not run yet"),
    ],
)
def test_what_could_never_work_is_found_before_the_run(project, text, message):
    project.pipeline(text, "job")
    with pytest.raises(Invalid, match=message):
        load_definition(Checkout(project.root, project.env), "job")


def test_comparisons_that_can_work_and_the_events_of_other_packages_pass(project):
    condition = "to_number(steps.b.stdout) > `3` && steps.a.data.ok == `true` && steps.b.exit_code != `null`"
    steps = f"steps: [{ASK}, {{id: b, run: x}}, {{run: x, if: '{condition}'}}]"
    project.pipeline(f"triggers: [event: shop.order, event: '*.failed']\n{steps}", "job")
    assert len(load_definition(Checkout(project.root, project.env), "job").definition.pipeline.steps) == 3
