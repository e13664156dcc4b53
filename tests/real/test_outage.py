import time

from filelock import FileLock

from support import every_construct
from support.engine import eventually, kill
from support.web import Site


def test_with_prefect_s_server_down_for_two_minutes_each_effect_happens_once(engine, project):
    every_construct.set_up(project)
    with Site() as site:
        pids = engine.json("up")["pids"]
        engine.run("run", "all", "-i", f"site={site.url}", "-i", "nap=3", cwd=project.root)
        eventually(project.log)
        # Whoever holds this lock is the only one who starts the server, so the engine cannot bring it back.
        with FileLock(engine.home.lock("start")):
            kill(pids["server"])
            engine.run("answer", engine.request(project, "question")["id"], "blue")
            time.sleep(120)
        engine.run("approve", engine.request(project)["id"])
        every_construct.assert_it_ended_well(engine, project, site)
    assert engine.json("up")["pids"]["engine"] == pids["engine"]
