"""Task and goal files."""


def task_text(id, depends=(), status="open", **keys):
    more = "".join(f"{key}: {value}\n" for key, value in keys.items())
    more = f"depends: [{', '.join(depends)}]\n{more}"
    return f"---\nid: {id}\ntitle: Bed {id}\nstatus: {status}\ntrack: garden\n{more}---\nDig it.\n"


def goal_files(graph, state="approved", budget="", under=""):
    """`graph` has, by number, the numbers that each needs."""
    files = {f"{under}tasks/T-{n}.md": task_text(f"T-{n}", [f"T-{m}" for m in needs]) for n, needs in graph.items()}
    scope = ", ".join(f"T-{number}" for number in graph)
    goal = f"---\ntitle: Spring\nstate: {state}\nstream: S1\nbudget: {budget}\nscope: [{scope}]\n---\nPlant early.\n"
    return files | {f"{under}plans/spring-goal.md": goal}
