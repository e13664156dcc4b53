"""From an agent starting `laneherd ask` to the question's line coming out of `laneherd watch`.

An agent in a lane asks 40 times, and each question is answered. The clock starts just before the command does, and
stops when a running `watch --stream` has printed the line. About five sixths of a short command is starting Python and
loading typer.
"""

import time

from bench.scene import scene
from bench.table import Row, duration, p95
from support.project import plan_text

SAMPLES, TARGET = 40, 0.25

AGENT = f"""
    for _ in range({SAMPLES}):
        time.sleep(0.3)
        subprocess.run(["laneherd", "ask", f"Is it {{time.time()}} ?"], check=True)
    build()
"""


def rows():
    delays = []
    with scene() as (engine, project):
        project.commit({"PLAN.md": plan_text(1)})
        project.script(f"hold()\nif True:{AGENT}")
        engine.run("start", "PLAN.md", cwd=project.root)
        with engine.spawn("watch", "--stream", "--heartbeat", 2, cwd=project.root) as watch:
            try:
                time.sleep(2)
                project.release()
                while len(delays) < SAMPLES:
                    line, now = watch.stdout.readline(), time.time()
                    assert line and not line.startswith("heartbeat"), "the agent has stopped asking"
                    if "request.question" in line:
                        delays.append(now - float(line.partition("Is it ")[2].split()[0]))
                        engine.run("answer", engine.request(project, "question")["id"], "Yes")
            finally:
                watch.kill()
        engine.finish(project)
    what = "an agent's question to its line in `watch`, p95"
    return [Row(what, duration(p95(delays)), "Armada polls every 15 s", "0.25 s", p95(delays) <= TARGET)]
