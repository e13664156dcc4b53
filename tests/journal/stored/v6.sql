BEGIN TRANSACTION;
CREATE TABLE accepted (
	id TEXT NOT NULL, 
	settings JSON, 
	request INTEGER, 
	wanted JSON, 
	PRIMARY KEY (id)
);
INSERT INTO "accepted" VALUES('705312643277','{"config": {"commands": {"install": null, "lint": null, "typecheck": null, "test": "echo 3 passed", "format": null, "teardown": null}, "check": {"lint_files": null, "lint_paths": [], "checks": [], "reviewers": [], "allow": [], "build_output": null, "published": {"paths": [], "exclude": [], "terms": []}, "packages": {"exclude": []}, "plans": {"paths": [], "review_gates": null}}, "lanes": {"copy": [], "env": {}, "lock_files": {}, "pipeline": "lane", "pipelines": {}}, "approval": "merge", "always_ask": [], "pull_request": {"draft": false}, "merge": {"by": "queue", "behind": null, "title": null, "acceptance": {}, "required_checks": null}, "ci": {"flakes": [], "setup_steps": []}, "watch": {"settle": "30.000s", "feedback": {"ignore": [], "trust": []}, "deploy": {"workflow": null, "environments": [], "smoke": {}}}, "agents": {"default": "a", "profiles": {"claude": {"kind": "claude", "command": [], "args": [], "terminal": "headless", "system_prompt": null, "tools": null, "deny_tools": [], "skills": [], "mcp_servers": {}, "permissions": {"mode": null, "allow": [], "deny": []}, "fallback": [], "escalate": null}, "codex": {"kind": "codex", "command": [], "args": [], "terminal": "headless", "system_prompt": null, "tools": null, "deny_tools": [], "skills": [], "mcp_servers": {}, "permissions": {"mode": null, "allow": [], "deny": []}, "fallback": [], "escalate": null}, "opencode": {"kind": "opencode", "command": [], "args": [], "terminal": "headless", "system_prompt": null, "tools": null, "deny_tools": [], "skills": [], "mcp_servers": {}, "permissions": {"mode": null, "allow": [], "deny": []}, "fallback": [], "escalate": null}, "gemini": {"kind": "gemini", "command": [], "args": [], "terminal": "headless", "system_prompt": null, "tools": null, "deny_tools": [], "skills": [], "mcp_servers": {}, "permissions": {"mode": null, "allow": [], "deny": []}, "fallback": [], "escalate": null}, "pi": {"kind": "pi", "command": [], "args": [], "terminal": "headless", "system_prompt": null, "tools": null, "deny_tools": [], "skills": [], "mcp_servers": {}, "permissions": {"mode": null, "allow": [], "deny": []}, "fallback": [], "escalate": null}, "a": {"kind": "command", "command": ["sh", "-c", "\ncat > /dev/null\necho \"$LANEHERD_PHASES\" >> \"bed$LANEHERD_PHASES.txt\"\nsed \"s/\\[ \\] Dig bed $LANEHERD_PHASES/[x] Dig bed $LANEHERD_PHASES/\" PLAN.md > ticked && mv ticked PLAN.md\necho Dug.\n"], "args": [], "terminal": "headless", "system_prompt": null, "tools": null, "deny_tools": [], "skills": [], "mcp_servers": {}, "permissions": {"mode": null, "allow": [], "deny": []}, "fallback": [], "escalate": null}}, "routes": [], "allow": []}, "sandbox": {"enabled": false, "write": [], "read": [], "hide": [], "network": "open"}}, "pipelines": {"land-branch": {"pipeline": {"name": "land-branch", "description": "Merges a branch that no lane owns, such as one that `laneherd merge` names.", "steps": [{"id": "ship", "retry": {"max": 20}, "on_error": "ask", "steps": [{"uses": "pr.publish"}, {"uses": "pr.wait"}, {"uses": "lane.approve", "with": {"at": "merge"}}, {"uses": "merge.wait"}]}]}, "called": {}}, "land-plan": {"pipeline": {"name": "land-plan", "description": "Brings a new or edited plan from the owner''s checkout to the base branch.", "steps": [{"uses": "lane.approve", "with": {"at": "publish"}}, {"uses": "pr.publish"}, {"uses": "lane.approve", "with": {"at": "merge"}}, {"uses": "merge.wait"}]}, "called": {}}, "lane": {"pipeline": {"name": "lane", "description": "Takes one piece of work from a fresh branch to the base branch.", "steps": [{"uses": "worktree.open"}, {"uses": "agent.prompt", "with": {"prompt": "${{ work.brief }}"}}, {"id": "ship", "retry": {"max": 5, "repair": [{"uses": "agent.prompt", "with": {"prompt": "${{ failure.message }}"}}]}, "on_error": "ask", "steps": [{"uses": "lane.verify"}, {"uses": "lane.review"}, {"uses": "lane.approve", "with": {"at": "publish"}}, {"uses": "pr.publish"}, {"uses": "pr.wait"}, {"uses": "lane.approve", "with": {"at": "merge"}}, {"uses": "merge.wait"}]}, {"if": "lane.last", "uses": "worktree.close"}]}, "called": {}}, "plan-first": {"pipeline": {"name": "plan-first", "description": "Has the agent post its plan and wait for an approval, and then runs the lane pipeline.", "steps": [{"uses": "worktree.open"}, {"uses": "agent.prompt", "with": {"prompt": "${{ work.brief }}\n\n# Plan first\n\nChange no file in this turn. Read what you need, and end your turn with your plan: what you will change and\nwhere, how you will test it, and what is open. You build it once it is approved.\n"}}, {"retry": {"max": 5, "repair": [{"uses": "agent.prompt", "with": {"prompt": "${{ failure.message }}"}}]}, "on_error": "ask", "uses": "plan.approve"}, {"uses": "pipeline.call", "with": {"pipeline": "lane"}}]}, "called": {"lane": {"name": "lane", "description": "Takes one piece of work from a fresh branch to the base branch.", "steps": [{"uses": "worktree.open"}, {"uses": "agent.prompt", "with": {"prompt": "${{ work.brief }}"}}, {"id": "ship", "retry": {"max": 5, "repair": [{"uses": "agent.prompt", "with": {"prompt": "${{ failure.message }}"}}]}, "on_error": "ask", "steps": [{"uses": "lane.verify"}, {"uses": "lane.review"}, {"uses": "lane.approve", "with": {"at": "publish"}}, {"uses": "pr.publish"}, {"uses": "pr.wait"}, {"uses": "lane.approve", "with": {"at": "merge"}}, {"uses": "merge.wait"}]}, {"if": "lane.last", "uses": "worktree.close"}]}}}}}',NULL,NULL);
CREATE TABLE agents (
	id TEXT NOT NULL, 
	project TEXT, 
	name TEXT, 
	origin TEXT, 
	lane INTEGER, 
	run TEXT, 
	step TEXT, 
	kind TEXT, 
	choice JSON, 
	directory TEXT, 
	session TEXT, 
	forks BOOLEAN, 
	turn TEXT, 
	pane TEXT, 
	message TEXT, 
	answered_by TEXT, 
	tokens INTEGER, 
	context JSON, 
	interrupted BOOLEAN, 
	typed FLOAT, 
	taken_over BOOLEAN, 
	attached JSON, 
	depth INTEGER, 
	parent TEXT, 
	spawner TEXT, 
	withheld JSON, 
	started FLOAT, 
	closed FLOAT, 
	untidy BOOLEAN, cost FLOAT DEFAULT '0', host TEXT, pane_state TEXT, reason JSON, 
	PRIMARY KEY (id)
);
INSERT INTO "agents" VALUES('lane:1/a','705312643277','plan-p1','pipeline',1,'d5736fb576cd',NULL,'command','{"name": "a", "profile": {"kind": "command", "description": null, "command": ["sh", "-c", "\ncat > /dev/null\necho \"$LANEHERD_PHASES\" >> \"bed$LANEHERD_PHASES.txt\"\nsed \"s/\\[ \\] Dig bed $LANEHERD_PHASES/[x] Dig bed $LANEHERD_PHASES/\" PLAN.md > ticked && mv ticked PLAN.md\necho Dug.\n"], "args": [], "terminal": "headless", "model": null, "effort": null, "system_prompt": null, "tools": null, "deny_tools": [], "skills": [], "mcp_servers": {}, "permissions": {"mode": null, "allow": [], "deny": [], "deny_after": null}, "wake": false, "fallback": [], "escalate": null, "reserve": null}, "model_from": null, "replaces": null, "why": ""}','@STAGE@/home/worktrees/garden/plan/plan-p1',NULL,0,'@STAGE@/home/agents/39855b593f79a8a8/1b201bd65b70eef3',NULL,'Dug.',NULL,0,NULL,0,0.0,0,NULL,1,NULL,NULL,'[]',1.79887826312872910498e+09,NULL,0,0.0,'(local)',NULL,'{"code": "text", "data": {"text": ""}, "parts": []}');
CREATE TABLE alarms (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run TEXT, 
	step TEXT, 
	slot TEXT, 
	prompt TEXT, 
	at FLOAT, 
	state TEXT, 
	reason TEXT
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('6');
CREATE TABLE backlogs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	root TEXT, 
	goal TEXT, 
	launched_only BOOLEAN, 
	retry_at FLOAT, 
	unreachable FLOAT, 
	unshared JSON, 
	closing JSON
);
CREATE TABLE bases (
	id TEXT NOT NULL, 
	project TEXT, 
	ref TEXT, 
	tip TEXT, 
	logged INTEGER, 
	trespass JSON, 
	PRIMARY KEY (id)
);
INSERT INTO "bases" VALUES('705312643277 refs/heads/main','705312643277','refs/heads/main','7658bb78883683f5fd1ce66cbf2006dc140f42ad',2,NULL);
CREATE TABLE boards (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	project TEXT, 
	name TEXT, 
	path TEXT, 
	base TEXT, 
	state TEXT, 
	problem TEXT, 
	hold TEXT, 
	started_with TEXT, 
	round INTEGER, 
	due BOOLEAN, 
	files JSON, 
	hosted BOOLEAN, 
	target TEXT, kind TEXT DEFAULT 'plan', forked BOOLEAN DEFAULT 0, has_own_base BOOLEAN DEFAULT 0, red_base BOOLEAN DEFAULT 0, proof TEXT, night FLOAT, taking_out BOOLEAN DEFAULT 0, asked_only BOOLEAN DEFAULT 0, ended FLOAT DEFAULT '0', 
	CONSTRAINT uq_boards UNIQUE (project, name)
);
INSERT INTO "boards" VALUES(1,'705312643277','plan','PLAN.md','main','running',NULL,NULL,NULL,1,0,'["PLAN.md", "PLAN.md"]',0,NULL,'plan',0,0,0,'64669f1adb3f',NULL,0,0,0.0);
CREATE TABLE budgets (
	id TEXT NOT NULL, 
	budget JSON, 
	until FLOAT, 
	since FLOAT, 
	turns INTEGER, 
	tokens INTEGER, 
	round INTEGER, cost FLOAT DEFAULT '0', 
	PRIMARY KEY (id)
);
INSERT INTO "budgets" VALUES('board:1','{"turns": null, "tokens": null, "cost": null, "time": null}',NULL,1.79887826255145406723e+09,1,0,0,0.0);
CREATE TABLE callers (
	token TEXT NOT NULL, 
	kind TEXT, 
	name TEXT, worktree TEXT, 
	PRIMARY KEY (token)
);
INSERT INTO "callers" VALUES('ecce08b7aeeb0d9e8505bea8a75f7b7d1dae1888e4680ac2ded4004186389254','lane','d5736fb576cd',NULL);
INSERT INTO "callers" VALUES('422d33ba5fad75eeedc7ca0f421acdd194edfb62614253d219e7ca8a288282c3','lane','e9a4a8e2e66b',NULL);
CREATE TABLE channels (
	id TEXT NOT NULL, 
	project TEXT, 
	name TEXT, 
	seq INTEGER, 
	attempts INTEGER, 
	retry_at FLOAT, 
	problem TEXT, 
	paused FLOAT, 
	kept JSON, 
	cron TEXT, 
	zone TEXT, 
	digested FLOAT, 
	due BOOLEAN, 
	removed FLOAT, 
	taken JSON, 
	PRIMARY KEY (id)
);
CREATE TABLE children (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run TEXT, 
	"key" TEXT, 
	host TEXT, 
	directory TEXT, 
	CONSTRAINT uq_children UNIQUE (run, "key")
);
INSERT INTO "children" VALUES(1,'64669f1adb3f','run/+steps/d08252d79f~0:0:0:0#proof/test/1/d88f4e4ef7099bd8/0','(local)','@STAGE@/home/children/64669f1adb3f/52cfaac87ca1a88b');
INSERT INTO "children" VALUES(3,'d5736fb576cd','run/+steps/ship:0:0:0/7f8bbf06b5~0:0:0:0#1ab0cb2e1336/d88f4e4ef7099bd8/0','(local)','@STAGE@/home/children/d5736fb576cd/e54d7c030de7000a');
INSERT INTO "children" VALUES(4,'e9a4a8e2e66b','run/+steps/first:0:0:0#run/0','(local)','@STAGE@/home/children/e9a4a8e2e66b/c0dcbba6464a8d7d');
CREATE TABLE claims (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	board INTEGER, 
	"commit" TEXT, 
	held BOOLEAN, 
	begun BOOLEAN, 
	ending TEXT, 
	reason TEXT, 
	ended FLOAT, 
	told JSON, 
	refused JSON, 
	retry_at FLOAT, 
	was_started BOOLEAN, 
	doubt TEXT
);
CREATE TABLE clones (
	id TEXT NOT NULL, 
	project TEXT, 
	host TEXT, 
	root TEXT, 
	takes BOOLEAN, 
	worktrees JSON, 
	PRIMARY KEY (id)
);
INSERT INTO "clones" VALUES('705312643277/(local)','705312643277','(local)','@STAGE@/garden',1,'{"@STAGE@/home/worktrees/garden/plan/plan-p1": ["plan-p1", 1]}');
CREATE TABLE cursors (
	id TEXT NOT NULL, 
	seq INTEGER, seen FLOAT, 
	PRIMARY KEY (id)
);
CREATE TABLE definitions (
	id TEXT NOT NULL, 
	value JSON, 
	PRIMARY KEY (id)
);
INSERT INTO "definitions" VALUES('64669f1adb3f','{"pipeline": {"name": "prove-base", "description": "Proves that a lane could work on the base branch. A board waits for it after each start.", "steps": [{"on_error": "ask", "uses": "base.prove"}]}, "called": {}}');
INSERT INTO "definitions" VALUES('d5736fb576cd','{"pipeline": {"name": "lane", "description": "Takes one piece of work from a fresh branch to the base branch.", "steps": [{"uses": "worktree.open"}, {"uses": "agent.prompt", "with": {"prompt": "${{ work.brief }}"}}, {"id": "ship", "retry": {"max": 5, "repair": [{"uses": "agent.prompt", "with": {"prompt": "${{ failure.message }}"}}]}, "on_error": "ask", "steps": [{"uses": "lane.verify"}, {"uses": "lane.review"}, {"uses": "lane.approve", "with": {"at": "publish"}}, {"uses": "pr.publish"}, {"uses": "pr.wait"}, {"uses": "lane.approve", "with": {"at": "merge"}}, {"uses": "merge.wait"}]}, {"if": "lane.last", "uses": "worktree.close"}]}, "called": {}}');
INSERT INTO "definitions" VALUES('e9a4a8e2e66b','{"pipeline": {"steps": [{"id": "first", "run": "echo first >> log; echo tulips"}, {"uses": "ask.approval", "with": {"text": "Plant them?"}}, {"env": {"WHAT": "${{ steps.first.stdout }}"}, "run": "echo \"$WHAT\" >> log"}], "finally": [{"run": "echo closed >> log"}]}, "called": {}}');
CREATE TABLE delegations (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	project TEXT, 
	coordinator TEXT, 
	scope JSON, 
	granted FLOAT, 
	expires FLOAT, 
	revoked FLOAT
);
CREATE TABLE entries (
	id TEXT NOT NULL, 
	source TEXT, 
	"key" TEXT, 
	marks JSON, 
	updated TEXT, 
	earlier TEXT, 
	"left" FLOAT, 
	PRIMARY KEY (id)
);
CREATE TABLE events (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	time FLOAT, 
	project TEXT, 
	board INTEGER, 
	lane TEXT, 
	run TEXT, 
	kind TEXT, 
	text TEXT, 
	data JSON, 
	wakes BOOLEAN
, request INTEGER, unlisted BOOLEAN DEFAULT 0);
INSERT INTO "events" VALUES(1,1.79887826255145406723e+09,'705312643277',1,NULL,NULL,'board.started','plan, from PLAN.md',NULL,0,NULL,0);
INSERT INTO "events" VALUES(2,1.79887826300182867046e+09,'705312643277',1,'plan-p1',NULL,'lane.added','lane added plan-p1','{"worktree": "@STAGE@/home/worktrees/garden/plan/plan-p1"}',0,NULL,0);
INSERT INTO "events" VALUES(3,1.79887826303188514713e+09,'705312643277',1,'plan-p1','d5736fb576cd','lane.started','P1 Bed 1',NULL,0,NULL,0);
INSERT INTO "events" VALUES(4,1.79887826322735691064e+09,'705312643277',1,'plan-p1','d5736fb576cd','agent.finished','Dug.','{"agent": "plan-p1"}',0,NULL,0);
INSERT INTO "events" VALUES(5,1.79887826346207666395e+09,'705312643277',1,'plan-p1','d5736fb576cd','pr.published','P1 Bed 1 is handed in at 5b0e0820',NULL,0,NULL,0);
INSERT INTO "events" VALUES(6,1.79887826348814868927e+09,'705312643277',1,'plan-p1','d5736fb576cd','request.approval','request 1: Merge P1 Bed 1 (5b0e0820) into main?
Changes:
  PLAN.md  | 2 +-
  bed1.txt | 1 +
  2 files changed, 2 insertions(+), 1 deletion(-)
Checks:
  test passed in 0.0 s (3 passed)
Commit message:
  Garden: P1 Bed 1

  - Dig bed 1

  Plan: PLAN.md
Its agent said, quoted:
> Dug.
The whole diff: git diff 7658bb788836 5b0e0820b0d9',NULL,1,1,0);
INSERT INTO "events" VALUES(7,1.79887826357213044168e+09,'705312643277',NULL,NULL,'e9a4a8e2e66b','request.approval','request 2: Plant them?',NULL,1,2,0);
CREATE TABLE feeds (
	id TEXT NOT NULL, 
	project TEXT, 
	board INTEGER, 
	seq INTEGER, 
	unarchived BOOLEAN, 
	PRIMARY KEY (id)
);
INSERT INTO "feeds" VALUES('705312643277/1','705312643277',1,6,1);
INSERT INTO "feeds" VALUES('705312643277/','705312643277',NULL,7,1);
CREATE TABLE greens (
	id TEXT NOT NULL, 
	checks JSON, time FLOAT, 
	PRIMARY KEY (id)
);
INSERT INTO "greens" VALUES('705312643277/proved/d116057826b33d9ed90b804d8e283f6724a3a96b','[{"name": "test", "command": "echo 3 passed", "exit_code": 0, "seconds": 4.386200089356862e-05, "numbers": "3 passed", "passed": 3, "output": "", "diagnosis": null, "commit": null, "timed_out": false}]',1.79887826295189356797e+09);
INSERT INTO "greens" VALUES('d0463ddb0135fb81','[]',1.7988782629782485962e+09);
INSERT INTO "greens" VALUES('ebde8e603221405ae9d445f64edbd65d','[{"name": "test", "command": "echo 3 passed", "exit_code": 0, "seconds": 4.3391000872361474e-05, "numbers": "3 passed", "passed": 3, "output": "", "diagnosis": null, "commit": null, "timed_out": false}]',1.79887826341919589037e+09);
INSERT INTO "greens" VALUES('97fcb4620448e4376872aeddee4f09fc','[{"name": "test", "command": "echo 3 passed", "exit_code": 0, "seconds": 4.3391000872361474e-05, "numbers": "3 passed", "passed": 3, "output": "", "diagnosis": null, "commit": null, "timed_out": false}]',1.79887826341919589037e+09);
INSERT INTO "greens" VALUES('705312643277/3757531c31f867993ff51073dfd31dafa29f02b3','[{"name": "test", "command": "echo 3 passed", "exit_code": 0, "seconds": 4.3391000872361474e-05, "numbers": "3 passed", "passed": 3, "output": "", "diagnosis": null, "commit": null, "timed_out": false}]',1.79887826342282485959e+09);
CREATE TABLE holds (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	project TEXT, 
	reason TEXT, 
	"by" TEXT, 
	cause TEXT, 
	fixes JSON, 
	since FLOAT, 
	cleared FLOAT
);
CREATE TABLE hosts (
	name TEXT NOT NULL, 
	home TEXT, 
	beats INTEGER, 
	lost FLOAT, 
	PRIMARY KEY (name)
);
CREATE TABLE lanes (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	board INTEGER, 
	name TEXT, 
	host TEXT, 
	port INTEGER, 
	worktree TEXT, 
	note TEXT, 
	dev TEXT, 
	CONSTRAINT uq_lanes UNIQUE (board, name)
);
INSERT INTO "lanes" VALUES(1,1,'plan-p1','(local)',3100,'@STAGE@/home/worktrees/garden/plan/plan-p1',NULL,NULL);
INSERT INTO "lanes" VALUES(2,1,'plan-p2','(local)',3101,NULL,NULL,NULL);
CREATE TABLE leases (
	name TEXT NOT NULL, 
	holder TEXT, 
	epoch INTEGER, 
	PRIMARY KEY (name)
);
INSERT INTO "leases" VALUES('merge:705312643277','taken over',1);
INSERT INTO "leases" VALUES('watch:705312643277','taken over',1);
INSERT INTO "leases" VALUES('checks:705312643277','taken over',1);
INSERT INTO "leases" VALUES('run:64669f1adb3f',NULL,2);
INSERT INTO "leases" VALUES('board:1','board',3);
INSERT INTO "leases" VALUES('commands:705312643277:0',NULL,4);
INSERT INTO "leases" VALUES('run:d5736fb576cd','d5736fb576cd/execution',1);
INSERT INTO "leases" VALUES('run:e9a4a8e2e66b','e9a4a8e2e66b/execution',1);
CREATE TABLE limits (
	id TEXT NOT NULL, 
	setback JSON, is_told BOOLEAN DEFAULT 0, request INTEGER, windows JSON DEFAULT '[]', 
	PRIMARY KEY (id)
);
CREATE TABLE long_jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	project TEXT, 
	name TEXT, 
	run TEXT, 
	step TEXT, 
	"by" TEXT, 
	command JSON, 
	cwd TEXT, 
	state TEXT, 
	exit_code INTEGER, 
	progress JSON, 
	"offset" INTEGER, 
	moved FLOAT, 
	stall_after FLOAT, 
	stalled BOOLEAN, 
	delivered BOOLEAN, 
	started FLOAT, 
	ended FLOAT
, host TEXT, worktree TEXT);
CREATE TABLE memos (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run TEXT, 
	"key" TEXT, 
	value JSON, 
	CONSTRAINT uq_memos UNIQUE (run, "key")
);
INSERT INTO "memos" VALUES(1,'64669f1adb3f','proof/assignment','{"writes": ["bed1.txt", "bed2.txt"], "facts": {"work": {"title": "P1 Bed 1", "plan": "PLAN.md", "phases": ["1"], "labels": [], "ticket": null, "slug": "p1-bed-1", "plan_title": "Garden", "tasks": "- Dig bed 1", "message": "Garden: P1 Bed 1\n\n- Dig bed 1\n\nPlan: PLAN.md"}, "lane": {"name": "plan-p1", "base": "main", "board": "plan"}, "template": ""}, "profiles": ["a"], "sandbox": true, "settings": "d2a734cfeaee6353"}');
INSERT INTO "memos" VALUES(2,'64669f1adb3f','run/+steps/d08252d79f~0:0:0:0#tip','"7658bb78883683f5fd1ce66cbf2006dc140f42ad"');
INSERT INTO "memos" VALUES(3,'64669f1adb3f','proof/progress','{"state": "running", "doing": "", "findings": [{"topic": "test", "level": "ok", "text": "it passes in a fresh worktree of main, in 0 s", "fix": null, "output": ""}], "request": null, "cause": ""}');
INSERT INTO "memos" VALUES(4,'64669f1adb3f','run/+steps/d08252d79f~0:0:0:0#work',1);
INSERT INTO "memos" VALUES(5,'64669f1adb3f','run/+steps/d08252d79f~0:0:0:0#path','"@STAGE@/home/worktrees/garden/plan/plan-p1"');
INSERT INTO "memos" VALUES(6,'64669f1adb3f','proof/worktree',NULL);
INSERT INTO "memos" VALUES(7,'64669f1adb3f','run/+steps/d08252d79f~0:0:0:0#furnished','true');
INSERT INTO "memos" VALUES(8,'64669f1adb3f','run/+steps/d08252d79f~0:0:0:0#untracked/proof/test/1','[]');
INSERT INTO "memos" VALUES(9,'64669f1adb3f','run/+steps/d08252d79f~0:0:0:0#edited/proof/test/1','[]');
INSERT INTO "memos" VALUES(10,'64669f1adb3f','proof/handed','["@STAGE@/home/worktrees/garden/plan/plan-p1", "7658bb78883683f5fd1ce66cbf2006dc140f42ad", null]');
INSERT INTO "memos" VALUES(11,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#arguments','{"prompt": "You are the agent of lane \"plan-p1\", in a git worktree of your own. Other agents work on other phases at the same time.\n\n# Your work\n\nBuild P1 Bed 1 of the plan `PLAN.md` (\"Garden\"). Read the whole plan first: its decisions bind you.\n\n## Phase 1: Bed 1\n\n- [ ] Dig bed 1\n\n# Rules\n\n- You may write only the plan file and these paths: `bed1.txt`.\n- Tick each box of your phases in the plan file once its task is done, and no box of another phase. To leave a task to a later phase, keep it unticked and end its line with an arrow and that phase, like `\u2192 P9`.\n- These commands must pass, and you may run them: `echo 3 passed`.\n- Your port is 3100. Any server that you start listens there and nowhere else.\n- If the work turns out to need no change at all, change nothing, tick nothing, and end your turn with a line `No change needed: why`. A task that only runs tests or checks something is different: once that passes, tick its box, even if nothing else changes.\n- Stay on your branch. Do not commit, merge or push: when your turn ends, laneherd commits your changes, checks them and comes back to you if something is wrong.\n\n# Done means\n\n- New behaviour has tests that would fail without it.\n- No test or check is deleted, skipped or weakened to get green. The base''s version of them is run on your code too, and the owner is told. If your task does change what one expects, say why.\n- No scratch file, secret or environment file is left behind.\n- What you could not do is said plainly, and stays unticked. That is a good answer, and a false \"done\" is not.\n\n# Asking\n\nDecide for yourself whatever the plan or the code settles. For a real decision, run:\n\n    laneherd ask \"Your question, with what you recommend and why\" --options \"A | B\"\n\nIt prints the answer. If it says that there is none yet, end your turn: the answer will be your next message. Where the owner has to see something to decide, use `laneherd show-owner \"What to decide\" --attach IMAGE-OR-URL --choices \"A | B\"` in the same way.\n\nA command that runs for longer than your tools let it goes to `laneherd job start -- COMMAND`. Then end your turn: its outcome will be your next message.\n\nOn long work, say where you are after each larger step: `laneherd report \"Parser done, wiring the command\"`.\n\nEnd your turn with a few lines on what you did, what you did not, and what work that builds on yours should know. The owner reads them."}');
INSERT INTO "memos" VALUES(12,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#choice','{"name": "a", "profile": {"kind": "command", "description": null, "command": ["sh", "-c", "\ncat > /dev/null\necho \"$LANEHERD_PHASES\" >> \"bed$LANEHERD_PHASES.txt\"\nsed \"s/\\[ \\] Dig bed $LANEHERD_PHASES/[x] Dig bed $LANEHERD_PHASES/\" PLAN.md > ticked && mv ticked PLAN.md\necho Dug.\n"], "args": [], "terminal": "headless", "model": null, "effort": null, "system_prompt": null, "tools": null, "deny_tools": [], "skills": [], "mcp_servers": {}, "permissions": {"mode": null, "allow": [], "deny": [], "deny_after": null}, "wake": false, "fallback": [], "escalate": null, "reserve": null}, "model_from": null, "replaces": null, "why": ""}');
INSERT INTO "memos" VALUES(13,'d5736fb576cd','task/lane:1/a','"You are the agent of lane \"plan-p1\", in a git worktree of your own. Other agents work on other phases at the same time.\n\n# Your work\n\nBuild P1 Bed 1 of the plan `PLAN.md` (\"Garden\"). Read the whole plan first: its decisions bind you.\n\n## Phase 1: Bed 1\n\n- [ ] Dig bed 1\n\n# Rules\n\n- You may write only the plan file and these paths: `bed1.txt`.\n- Tick each box of your phases in the plan file once its task is done, and no box of another phase. To leave a task to a later phase, keep it unticked and end its line with an arrow and that phase, like `\u2192 P9`.\n- These commands must pass, and you may run them: `echo 3 passed`.\n- Your port is 3100. Any server that you start listens there and nowhere else.\n- If the work turns out to need no change at all, change nothing, tick nothing, and end your turn with a line `No change needed: why`. A task that only runs tests or checks something is different: once that passes, tick its box, even if nothing else changes.\n- Stay on your branch. Do not commit, merge or push: when your turn ends, laneherd commits your changes, checks them and comes back to you if something is wrong.\n\n# Done means\n\n- New behaviour has tests that would fail without it.\n- No test or check is deleted, skipped or weakened to get green. The base''s version of them is run on your code too, and the owner is told. If your task does change what one expects, say why.\n- No scratch file, secret or environment file is left behind.\n- What you could not do is said plainly, and stays unticked. That is a good answer, and a false \"done\" is not.\n\n# Asking\n\nDecide for yourself whatever the plan or the code settles. For a real decision, run:\n\n    laneherd ask \"Your question, with what you recommend and why\" --options \"A | B\"\n\nIt prints the answer. If it says that there is none yet, end your turn: the answer will be your next message. Where the owner has to see something to decide, use `laneherd show-owner \"What to decide\" --attach IMAGE-OR-URL --choices \"A | B\"` in the same way.\n\nA command that runs for longer than your tools let it goes to `laneherd job start -- COMMAND`. Then end your turn: its outcome will be your next message.\n\nOn long work, say where you are after each larger step: `laneherd report \"Parser done, wiring the command\"`.\n\nEnd your turn with a few lines on what you did, what you did not, and what work that builds on yours should know. The owner reads them."');
INSERT INTO "memos" VALUES(14,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#slot','{"name": "", "may_wake": false}');
INSERT INTO "memos" VALUES(15,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#turn/0/hands over','false');
INSERT INTO "memos" VALUES(16,'d5736fb576cd','holder/lane:1/a','{"entry": null, "successors": [], "why_succeeded": "", "profile": "a", "why": "", "has_begun": true, "is_escalated": false, "wants_fresh": false, "orders": 0, "sessions": {}, "hand_over": "", "start": "7658bb78883683f5fd1ce66cbf2006dc140f42ad", "after_message": 0, "said": "Dug.", "doing": ""}');
INSERT INTO "memos" VALUES(17,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#agent','"lane:1/a"');
INSERT INTO "memos" VALUES(18,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#turn/0/charged','true');
INSERT INTO "memos" VALUES(19,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#turn/0/0/start','{"choice": {"name": "a", "profile": {"kind": "command", "description": null, "command": ["sh", "-c", "\ncat > /dev/null\necho \"$LANEHERD_PHASES\" >> \"bed$LANEHERD_PHASES.txt\"\nsed \"s/\\[ \\] Dig bed $LANEHERD_PHASES/[x] Dig bed $LANEHERD_PHASES/\" PLAN.md > ticked && mv ticked PLAN.md\necho Dug.\n"], "args": [], "terminal": "headless", "model": null, "effort": null, "system_prompt": null, "tools": null, "deny_tools": [], "skills": [], "mcp_servers": {}, "permissions": {"mode": null, "allow": [], "deny": [], "deny_after": null}, "wake": false, "fallback": [], "escalate": null, "reserve": null}, "model_from": null, "replaces": null, "why": ""}, "time": 1798878263.1451347, "is_fresh": true}');
INSERT INTO "memos" VALUES(20,'d5736fb576cd','begun/None','true');
INSERT INTO "memos" VALUES(21,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#turn begun','true');
INSERT INTO "memos" VALUES(22,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#turn/0/0/opened','"(local):@STAGE@/home/agents/39855b593f79a8a8/1b201bd65b70eef3"');
INSERT INTO "memos" VALUES(23,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#turn/0/0/began',1.79887826317572331429e+09);
INSERT INTO "memos" VALUES(24,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#turn/0/0/ended','{"message": "Dug.", "broke": null, "vanished": false, "died": false, "heard": false, "keeps_session": false, "messages": [], "overflow": null, "report": "", "was_answered": false, "first_refused": null, "lost": 0, "is_moot": false}');
INSERT INTO "memos" VALUES(25,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#turn/0/answers','""');
INSERT INTO "memos" VALUES(26,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#turn/0/awaited','[]');
INSERT INTO "memos" VALUES(27,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#turn/0/jobs','""');
INSERT INTO "memos" VALUES(28,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0#finished',NULL);
INSERT INTO "memos" VALUES(29,'d5736fb576cd','run/+steps/ship:0:0:0/7f8bbf06b5~0:0:0:0#head','"5b0e0820b0d9d4f3a9cb29959e75a669d21a0f6a"');
INSERT INTO "memos" VALUES(30,'d5736fb576cd','judged by','"03d318c02c95eff6"');
INSERT INTO "memos" VALUES(31,'d5736fb576cd','run/+steps/ship:0:0:0/7f8bbf06b5~0:0:0:0#rules',NULL);
INSERT INTO "memos" VALUES(32,'d5736fb576cd','run/+steps/ship:0:0:0/7f8bbf06b5~0:0:0:0#obstacle/began','"1f0b80b446ad45a0"');
INSERT INTO "memos" VALUES(33,'d5736fb576cd','run/+steps/ship:0:0:0/7f8bbf06b5~0:0:0:0#test merge','["3757531c31f867993ff51073dfd31dafa29f02b3", "7658bb78883683f5fd1ce66cbf2006dc140f42ad", "7658bb78883683f5fd1ce66cbf2006dc140f42ad"]');
INSERT INTO "memos" VALUES(34,'d5736fb576cd','run/+steps/ship:0:0:0/7f8bbf06b5~0:0:0:0#9c4b2d90244b6690/checkout','[0, "1ab0cb2e1336"]');
INSERT INTO "memos" VALUES(35,'d5736fb576cd','run/+steps/ship:0:0:0/7f8bbf06b5~0:0:0:0#1ab0cb2e1336/differing','[]');
INSERT INTO "memos" VALUES(36,'d5736fb576cd','run/+steps/ship:0:0:0/7f8bbf06b5~0:0:0:0#1ab0cb2e1336/d88f4e4ef7099bd8/left','{}');
INSERT INTO "memos" VALUES(37,'d5736fb576cd','run/+steps/ship:0:0:0/7f8bbf06b5~0:0:0:0#9c4b2d90244b6690/checks','[{"name": "test", "command": "echo 3 passed", "exit_code": 0, "seconds": 4.3391000872361474e-05, "numbers": "3 passed", "passed": 3, "output": "", "diagnosis": null, "commit": null, "timed_out": false}]');
INSERT INTO "memos" VALUES(38,'d5736fb576cd','passed in a clean checkout','"5b0e0820b0d9d4f3a9cb29959e75a669d21a0f6a"');
INSERT INTO "memos" VALUES(39,'d5736fb576cd','verified trees','["d116057826b33d9ed90b804d8e283f6724a3a96b", "3757531c31f867993ff51073dfd31dafa29f02b3"]');
INSERT INTO "memos" VALUES(40,'d5736fb576cd','fit/5b0e0820b0d9d4f3a9cb29959e75a669d21a0f6a','true');
INSERT INTO "memos" VALUES(41,'d5736fb576cd','run/+steps/ship:0:0:0/28a0da8831~0:0:0:0#published',NULL);
CREATE TABLE merges (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"key" TEXT, 
	project TEXT, 
	run TEXT, 
	work INTEGER, 
	head TEXT, 
	state TEXT, 
	failure JSON, 
	enqueued BOOLEAN, 
	number INTEGER, reason JSON, 
	CONSTRAINT uq_merges UNIQUE ("key")
);
CREATE TABLE messages (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	agent TEXT, 
	text TEXT, 
	sender TEXT, 
	state TEXT, 
	turn TEXT
);
CREATE TABLE open_turns (
	id TEXT NOT NULL, 
	host TEXT, 
	agent TEXT, 
	directory TEXT, 
	choice JSON, 
	board INTEGER, 
	work INTEGER, 
	budgets JSON, 
	PRIMARY KEY (id)
);
CREATE TABLE passes (
	id TEXT NOT NULL, 
	kind TEXT, 
	expires FLOAT, 
	PRIMARY KEY (id)
);
CREATE TABLE probes (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	project TEXT, 
	kind TEXT, 
	work INTEGER, 
	label TEXT, 
	"commit" TEXT, 
	target TEXT, 
	url TEXT, 
	state TEXT, 
	reason TEXT, 
	since FLOAT
);
CREATE TABLE projects (
	id TEXT NOT NULL, 
	name TEXT, 
	root TEXT, host TEXT, origin TEXT, queue_paused BOOLEAN DEFAULT 0, 
	PRIMARY KEY (id), 
	CONSTRAINT uq_projects UNIQUE (name)
);
INSERT INTO "projects" VALUES('705312643277','garden','@STAGE@/garden','(local)',NULL,0);
CREATE TABLE pulls (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	project TEXT, 
	number INTEGER, 
	work INTEGER, 
	state TEXT, 
	shown JSON, 
	told JSON, 
	head TEXT, 
	pushed FLOAT, 
	touched FLOAT, 
	stale BOOLEAN, 
	stirred FLOAT, 
	feedback INTEGER, 
	handed JSON, 
	owed JSON, onto TEXT, moved_at TEXT, reopening BOOLEAN DEFAULT 0, 
	CONSTRAINT uq_pulls UNIQUE (project, number)
);
CREATE TABLE queued (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	project TEXT, 
	position INTEGER, 
	slot TEXT, 
	prompt TEXT, 
	profile TEXT, 
	barrier BOOLEAN, 
	state TEXT, 
	run TEXT, 
	step TEXT, 
	result TEXT
, model TEXT, effort TEXT, board INTEGER, fresh BOOLEAN DEFAULT 0, land BOOLEAN DEFAULT 0, stop_on_failure BOOLEAN DEFAULT 0);
CREATE TABLE requests (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	"key" TEXT, 
	project TEXT, 
	board INTEGER, 
	lane TEXT, 
	run TEXT, 
	work INTEGER, 
	kind TEXT, 
	topic TEXT, 
	text TEXT, 
	head TEXT, 
	options JSON, 
	state TEXT, 
	answer TEXT, 
	decided_by TEXT, 
	relay TEXT, 
	rule TEXT, 
	delivered BOOLEAN, 
	opened FLOAT, 
	reminded INTEGER, 
	closed FLOAT, 
	route TEXT, 
	delegation INTEGER, 
	escalation TEXT, 
	attachments JSON, 
	paths JSON, 
	recorded BOOLEAN, fork TEXT, flags JSON DEFAULT '[]', chosen TEXT, withdrawn_for TEXT, 
	CONSTRAINT uq_requests UNIQUE ("key")
);
INSERT INTO "requests" VALUES(1,'d5736fb576cd/run/+steps/ship:0:0:0/6874119f2f~0:0:0:0#approval/5b0e0820b0d9d4f3a9cb29959e75a669d21a0f6a/0','705312643277',1,'plan-p1','d5736fb576cd',1,'approval','merge','Merge P1 Bed 1 (5b0e0820) into main?
Changes:
  PLAN.md  | 2 +-
  bed1.txt | 1 +
  2 files changed, 2 insertions(+), 1 deletion(-)
Checks:
  test passed in 0.0 s (3 passed)
Commit message:
  Garden: P1 Bed 1

  - Dig bed 1

  Plan: PLAN.md
Its agent said, quoted:
> Dug.
The whole diff: git diff 7658bb788836 5b0e0820b0d9','5b0e0820b0d9d4f3a9cb29959e75a669d21a0f6a','[]','open','',NULL,NULL,NULL,0,1.79887826348814868927e+09,0,NULL,NULL,NULL,NULL,'[]','["PLAN.md", "bed1.txt"]',0,'7658bb78883683f5fd1ce66cbf2006dc140f42ad','[]',NULL,NULL);
INSERT INTO "requests" VALUES(2,'e9a4a8e2e66b/run/+steps/979de5da34~0:0:0:0#asked','705312643277',NULL,NULL,'e9a4a8e2e66b',NULL,'approval','pipeline','Plant them?',NULL,'[]','open','',NULL,NULL,NULL,0,1.79887826357213044168e+09,0,NULL,NULL,NULL,NULL,'[]','[]',0,NULL,'[]',NULL,NULL);
CREATE TABLE runs (
	id TEXT NOT NULL, 
	project TEXT, 
	board INTEGER, 
	work INTEGER, 
	name TEXT, 
	pipeline TEXT, 
	source TEXT, 
	revision INTEGER, 
	inputs JSON, 
	"trigger" TEXT, 
	event INTEGER, 
	depth INTEGER, 
	state TEXT, 
	activity TEXT, 
	wakes INTEGER, 
	wake_at FLOAT, 
	paused BOOLEAN, 
	cancels INTEGER, 
	hurried BOOLEAN, 
	skips JSON, 
	archived BOOLEAN, 
	untidy BOOLEAN, 
	flow_run TEXT, 
	form TEXT, 
	outputs JSON, 
	origins JSON, 
	started FLOAT, 
	ended FLOAT, 
	agent TEXT, host TEXT, reason JSON, pruned BOOLEAN DEFAULT 0, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('64669f1adb3f','705312643277',NULL,NULL,'prove-base','prove-base','prove-base',0,'{}',NULL,NULL,0,'completed','working',0,NULL,0,0,0,'[]',0,0,NULL,NULL,'{}','[]',1.79887826255145406723e+09,1.7988782629822435379e+09,NULL,'(local)','{"code": "text", "data": {"text": "done"}, "parts": []}',0);
INSERT INTO "runs" VALUES('d5736fb576cd','705312643277',1,1,'plan-p1: P1 Bed 1','lane','lane',0,'{}',NULL,NULL,0,'waiting','waiting',0,NULL,0,0,0,'[]',0,0,NULL,NULL,'{}','[]',1.79887826303188514713e+09,NULL,NULL,'(local)','{"code": "text", "data": {"text": "waits for request 1"}, "parts": []}',0);
INSERT INTO "runs" VALUES('e9a4a8e2e66b','705312643277',NULL,NULL,'job','job','job',0,'{}',NULL,NULL,0,'waiting','working',0,NULL,0,0,0,'[]',0,0,NULL,NULL,'{}','[]',1.79887826351719570154e+09,NULL,NULL,'(local)','{"code": "text", "data": {"text": "waits for request 2"}, "parts": []}',0);
CREATE TABLE settings (
	id TEXT NOT NULL, 
	digest TEXT, 
	files JSON, 
	PRIMARY KEY (id)
);
CREATE TABLE sources (
	id TEXT NOT NULL, 
	project TEXT, 
	name TEXT, 
	file TEXT, 
	every FLOAT, 
	version TEXT, 
	removed BOOLEAN, 
	due BOOLEAN, 
	identity TEXT, 
	read FLOAT, 
	entries INTEGER, 
	failing_since FLOAT, 
	problem TEXT, 
	not_before FLOAT, 
	PRIMARY KEY (id)
);
CREATE TABLE steps (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run TEXT, 
	"key" TEXT, 
	label TEXT, 
	is_leaf BOOLEAN, 
	state TEXT, 
	result JSON, 
	reopened INTEGER, 
	started FLOAT, 
	ended FLOAT, 
	CONSTRAINT uq_steps UNIQUE (run, "key")
);
INSERT INTO "steps" VALUES(1,'64669f1adb3f','run/+steps','steps',0,'succeeded','{}',0,1.79887826257156753541e+09,1.79887826298159027096e+09);
INSERT INTO "steps" VALUES(2,'64669f1adb3f','run/+steps/d08252d79f~0:0:0:0','base.prove',1,'succeeded','{"commit": "7658bb78883683f5fd1ce66cbf2006dc140f42ad", "findings": [{"topic": "test", "level": "ok", "text": "it passes in a fresh worktree of main, in 0 s", "fix": null, "output": ""}]}',0,1.79887826257343888284e+09,1.79887826297927880293e+09);
INSERT INTO "steps" VALUES(3,'d5736fb576cd','run/+steps','steps',0,'started','{}',0,1.79887826305950975416e+09,NULL);
INSERT INTO "steps" VALUES(4,'d5736fb576cd','run/+steps/fc76a03ff3~0:0:0:0','worktree.open',1,'succeeded','{"path": "@STAGE@/home/worktrees/garden/plan/plan-p1", "branch": "laneherd/plan-p1-p1-bed-1"}',0,1.79887826306439447404e+09,1.79887826312276411051e+09);
INSERT INTO "steps" VALUES(5,'d5736fb576cd','run/+steps/ede67aeca7~0:0:0:0','agent.prompt',1,'succeeded','{"message": "Dug.", "data": null, "worktree": null, "branch": null}',0,1.79887826312370276453e+09,1.79887826323112702368e+09);
INSERT INTO "steps" VALUES(6,'d5736fb576cd','run/+steps/ship:0:0:0','ship',0,'started','{}',0,1.79887826323373174663e+09,NULL);
INSERT INTO "steps" VALUES(7,'d5736fb576cd','run/+steps/ship:0:0:0/7f8bbf06b5~0:0:0:0','lane.verify',1,'succeeded','{"head": "5b0e0820b0d9d4f3a9cb29959e75a669d21a0f6a", "checks": [{"name": "test", "command": "echo 3 passed", "exit_code": 0, "seconds": 4.3391000872361474e-05, "numbers": "3 passed", "passed": 3, "output": "", "diagnosis": null, "commit": null, "timed_out": false}], "flags": []}',0,1.79887826323541378972e+09,1.79887826343442821502e+09);
INSERT INTO "steps" VALUES(8,'d5736fb576cd','run/+steps/ship:0:0:0/9f0847344d~0:0:0:0','lane.review',1,'succeeded','{"reviewers": [], "findings": []}',0,1.79887826343553066258e+09,1.7988782634389271736e+09);
INSERT INTO "steps" VALUES(9,'d5736fb576cd','run/+steps/ship:0:0:0/86b9bb0a50~0:0:0:0','lane.approve',1,'succeeded','{}',0,1.79887826344241380689e+09,1.79887826345563650132e+09);
INSERT INTO "steps" VALUES(10,'d5736fb576cd','run/+steps/ship:0:0:0/28a0da8831~0:0:0:0','pr.publish',1,'succeeded','{"branch": "laneherd/plan-p1-p1-bed-1", "head": "5b0e0820b0d9d4f3a9cb29959e75a669d21a0f6a", "number": null, "url": null}',0,1.79887826345782089231e+09,1.79887826346436929705e+09);
INSERT INTO "steps" VALUES(11,'d5736fb576cd','run/+steps/ship:0:0:0/8bfb98a991~0:0:0:0','pr.wait',1,'succeeded','{"checks": [{"name": "test", "command": "echo 3 passed", "exit_code": 0, "seconds": 4.3391000872361474e-05, "numbers": "3 passed", "passed": 3, "output": "", "diagnosis": null, "commit": null, "timed_out": false}], "forge_checks": []}',0,1.79887826346557021142e+09,1.79887826347436785697e+09);
INSERT INTO "steps" VALUES(12,'d5736fb576cd','run/+steps/ship:0:0:0/6874119f2f~0:0:0:0','lane.approve',1,'started','{}',0,1.7988782634753909111e+09,NULL);
INSERT INTO "steps" VALUES(13,'e9a4a8e2e66b','run/+steps','steps',0,'started','{}',0,1.79887826352209496492e+09,NULL);
INSERT INTO "steps" VALUES(14,'e9a4a8e2e66b','run/+steps/first:0:0:0','first',1,'succeeded','{"stdout": "tulips", "stderr": "", "exit_code": 0, "json": null}',0,1.79887826352354359632e+09,1.79887826356776237488e+09);
INSERT INTO "steps" VALUES(15,'e9a4a8e2e66b','run/+steps/979de5da34~0:0:0:0','ask.approval',1,'started','{}',0,1.79887826357127523415e+09,NULL);
CREATE TABLE tallies (
	id TEXT NOT NULL, 
	board INTEGER, 
	work INTEGER, 
	profile TEXT, 
	tokens BIGINT, 
	cost FLOAT, 
	unpriced INTEGER, 
	uncounted INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "tallies" VALUES('1/1/a',1,1,'a',0,0.0,0,1);
CREATE TABLE triggers (
	id TEXT NOT NULL, 
	project TEXT, 
	pipeline TEXT, 
	name TEXT, 
	"trigger" JSON, 
	since FLOAT, 
	fired FLOAT, 
	seq INTEGER, 
	PRIMARY KEY (id)
);
CREATE TABLE watches (
	id TEXT NOT NULL, 
	site JSON, 
	due BOOLEAN, 
	every FLOAT, 
	down_since FLOAT, 
	account TEXT, 
	mark JSON, 
	bases JSON, 
	moved FLOAT, 
	deploys JSON, 
	deploys_of TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "watches" VALUES('705312643277',NULL,0,NULL,NULL,'',NULL,'{}',0.0,NULL,'');
CREATE TABLE works (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	board INTEGER, 
	"key" TEXT, 
	lane INTEGER, 
	position INTEGER, 
	definition JSON, 
	state TEXT, 
	ready BOOLEAN, 
	run TEXT, 
	brief TEXT, 
	message TEXT, 
	carries TEXT, 
	start TEXT, 
	branch TEXT, 
	worktree TEXT, 
	verified TEXT, 
	head TEXT, 
	checks JSON, 
	merged_as TEXT, 
	digest TEXT, 
	facts JSON, 
	outside TEXT, 
	pinned TEXT, 
	red JSON
, launch JSON, ready_at FLOAT, moved_from TEXT, merged_into TEXT, dropped JSON DEFAULT '[]', flags JSON DEFAULT '[]', flags_of TEXT, sorting JSON, below JSON DEFAULT '[]', taken_in JSON DEFAULT '[]', green JSON, reason JSON);
INSERT INTO "works" VALUES(1,1,'PLAN.md#1',1,0,'{"key": "PLAN.md#1", "lane": "plan-p1", "home": null, "title": "P1 Bed 1", "plan": "PLAN.md", "phases": ["1"], "fingerprints": ["a2ac9365 d2668efc"], "plan_print": {"title": "Garden", "size": 6, "sample": "3ba5c2df 5f48c894 95c6f42c 987055cf a2ac9365 d2668efc"}, "needs": [], "states_needs": true, "has_subtasks": false, "met": [], "gates": [], "writes": ["bed1.txt"], "serial": [], "port": null, "model": null, "model_from": "plan", "effort": null, "profile": null, "labels": [], "ticket": null, "origin": "", "where": "", "pipeline": null, "off_limits": [], "errand": null, "entry": null}','started',0,'d5736fb576cd','You are the agent of lane "plan-p1", in a git worktree of your own. Other agents work on other phases at the same time.

# Your work

Build P1 Bed 1 of the plan `PLAN.md` ("Garden"). Read the whole plan first: its decisions bind you.

## Phase 1: Bed 1

- [ ] Dig bed 1

# Rules

- You may write only the plan file and these paths: `bed1.txt`.
- Tick each box of your phases in the plan file once its task is done, and no box of another phase. To leave a task to a later phase, keep it unticked and end its line with an arrow and that phase, like `→ P9`.
- These commands must pass, and you may run them: `echo 3 passed`.
- Your port is 3100. Any server that you start listens there and nowhere else.
- If the work turns out to need no change at all, change nothing, tick nothing, and end your turn with a line `No change needed: why`. A task that only runs tests or checks something is different: once that passes, tick its box, even if nothing else changes.
- Stay on your branch. Do not commit, merge or push: when your turn ends, laneherd commits your changes, checks them and comes back to you if something is wrong.

# Done means

- New behaviour has tests that would fail without it.
- No test or check is deleted, skipped or weakened to get green. The base''s version of them is run on your code too, and the owner is told. If your task does change what one expects, say why.
- No scratch file, secret or environment file is left behind.
- What you could not do is said plainly, and stays unticked. That is a good answer, and a false "done" is not.

# Asking

Decide for yourself whatever the plan or the code settles. For a real decision, run:

    laneherd ask "Your question, with what you recommend and why" --options "A | B"

It prints the answer. If it says that there is none yet, end your turn: the answer will be your next message. Where the owner has to see something to decide, use `laneherd show-owner "What to decide" --attach IMAGE-OR-URL --choices "A | B"` in the same way.

A command that runs for longer than your tools let it goes to `laneherd job start -- COMMAND`. Then end your turn: its outcome will be your next message.

On long work, say where you are after each larger step: `laneherd report "Parser done, wiring the command"`.

End your turn with a few lines on what you did, what you did not, and what work that builds on yours should know. The owner reads them.','Garden: P1 Bed 1

- Dig bed 1

Plan: PLAN.md',NULL,'7658bb78883683f5fd1ce66cbf2006dc140f42ad','laneherd/plan-p1-p1-bed-1','@STAGE@/home/worktrees/garden/plan/plan-p1','5b0e0820b0d9d4f3a9cb29959e75a669d21a0f6a','5b0e0820b0d9d4f3a9cb29959e75a669d21a0f6a','[{"name": "test", "command": "echo 3 passed", "exit_code": 0, "seconds": 4.3391000872361474e-05, "numbers": "3 passed", "passed": 3, "output": "", "diagnosis": null, "commit": null, "timed_out": false}]',NULL,NULL,'{"work": {"title": "P1 Bed 1", "plan": "PLAN.md", "phases": ["1"], "labels": [], "ticket": null, "slug": "p1-bed-1", "plan_title": "Garden", "tasks": "- Dig bed 1", "message": "Garden: P1 Bed 1\n\n- Dig bed 1\n\nPlan: PLAN.md"}, "lane": {"name": "plan-p1", "base": "main", "board": "plan"}, "template": ""}',NULL,NULL,'[]',NULL,1.79887826303188514713e+09,NULL,NULL,'[]','[]','5b0e0820b0d9d4f3a9cb29959e75a669d21a0f6a',NULL,'[]','[]',NULL,'{"code": "text", "data": {"text": ""}, "parts": []}');
INSERT INTO "works" VALUES(2,1,'PLAN.md#2',2,1,'{"key": "PLAN.md#2", "lane": "plan-p2", "home": null, "title": "P2 Bed 2", "plan": "PLAN.md", "phases": ["2"], "fingerprints": null, "plan_print": null, "needs": [{"plan": "PLAN.md", "number": "1"}], "states_needs": true, "has_subtasks": false, "met": [], "gates": [], "writes": ["bed2.txt"], "serial": [], "port": null, "model": null, "model_from": "plan", "effort": null, "profile": null, "labels": [], "ticket": null, "origin": "", "where": "", "pipeline": null, "off_limits": [], "errand": null, "entry": null}','waiting',0,NULL,'','',NULL,NULL,NULL,NULL,NULL,NULL,'[]',NULL,NULL,'{}',NULL,NULL,'[]',NULL,NULL,NULL,NULL,'[]','[]',NULL,NULL,'[]','[]',NULL,'{"code": "text", "data": {"text": "waits for P1 to be merged"}, "parts": []}');
CREATE INDEX ix_works_state ON works (state);
CREATE INDEX ix_runs_untidy ON runs (untidy);
CREATE INDEX ix_runs_flow_run ON runs (flow_run);
CREATE INDEX ix_runs_agent ON runs (agent);
CREATE INDEX ix_agents_name ON agents (name);
CREATE INDEX ix_agents_lane ON agents (lane);
CREATE INDEX ix_agents_run ON agents (run);
CREATE INDEX ix_agents_closed ON agents (closed);
CREATE INDEX ix_agents_untidy ON agents (untidy);
CREATE INDEX ix_messages_agent ON messages (agent);
CREATE INDEX ix_alarms_run ON alarms (run);
CREATE INDEX ix_queued_state ON queued (state);
CREATE INDEX ix_long_jobs_state ON long_jobs (state);
CREATE INDEX ix_long_jobs_run ON long_jobs (run);
CREATE INDEX ix_pulls_work ON pulls (work);
CREATE INDEX ix_probes_state ON probes (state);
CREATE INDEX ix_probes_work ON probes (work);
CREATE INDEX ix_events_board ON events (board);
CREATE INDEX ix_entries_source ON entries (source);
CREATE INDEX ix_events_project_seq ON events (project, seq);
CREATE INDEX ix_events_project_unlisted_seq ON events (project, unlisted, seq);
CREATE INDEX ix_events_project_board_unlisted_seq ON events (project, board, unlisted, seq);
CREATE INDEX ix_events_project_kind_time ON events (project, kind, time);
CREATE INDEX ix_events_run_kind ON events (run, kind);
CREATE INDEX ix_feeds_project_seq ON feeds (project, seq);
CREATE INDEX ix_feeds_unarchived ON feeds (unarchived);
CREATE INDEX ix_boards_project_state_ended ON boards (project, state, ended);
CREATE INDEX ix_boards_state ON boards (state);
CREATE INDEX ix_boards_due ON boards (due);
CREATE INDEX ix_boards_proof ON boards (proof);
CREATE INDEX ix_boards_path ON boards (path);
CREATE INDEX ix_backlogs_retry_at ON backlogs (retry_at);
CREATE INDEX ix_works_board_state ON works (board, state);
CREATE INDEX ix_works_board_state_digest ON works (board, state, digest);
CREATE INDEX ix_works_board_key ON works (board, "key");
CREATE INDEX ix_works_lane_state ON works (lane, state);
CREATE INDEX ix_works_branch_outside ON works (branch, outside);
CREATE INDEX ix_claims_board_held ON claims (board, held);
CREATE INDEX ix_runs_state_project ON runs (state, project);
CREATE INDEX ix_runs_trigger_state ON runs ("trigger", state);
CREATE INDEX ix_runs_board_state ON runs (board, state);
CREATE INDEX ix_runs_pipeline_project_started ON runs (pipeline, project, started);
CREATE INDEX ix_runs_pruned_ended ON runs (pruned, ended);
CREATE INDEX ix_runs_event ON runs (event);
CREATE INDEX ix_requests_state_project ON requests (state, project);
CREATE INDEX ix_requests_run_state ON requests (run, state);
CREATE INDEX ix_requests_work_state ON requests (work, state);
CREATE INDEX ix_requests_board_state ON requests (board, state);
CREATE INDEX ix_requests_project_closed ON requests (project, closed);
CREATE INDEX ix_merges_state_enqueued ON merges (state, enqueued);
CREATE INDEX ix_merges_run_state ON merges (run, state);
CREATE INDEX ix_pulls_state_project ON pulls (state, project);
CREATE INDEX ix_bases_ref_project ON bases (ref, project);
CREATE INDEX ix_holds_cleared ON holds (cleared);
CREATE INDEX ix_leases_holder ON leases (holder);
CREATE INDEX ix_agents_parent ON agents (parent);
CREATE INDEX ix_queued_run ON queued (run);
CREATE INDEX ix_queued_board ON queued (board);
CREATE INDEX ix_lanes_with_dev ON lanes (host) WHERE dev IS NOT NULL;
CREATE INDEX ix_lanes_with_worktree ON lanes (host) WHERE worktree IS NOT NULL;
CREATE INDEX ix_agents_with_turn ON agents (host) WHERE turn IS NOT NULL;
CREATE INDEX ix_bases_with_trespass ON bases (project) WHERE trespass IS NOT NULL;
CREATE INDEX ix_tallies_board ON tallies (board);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('boards',1);
INSERT INTO "sqlite_sequence" VALUES('events',7);
INSERT INTO "sqlite_sequence" VALUES('lanes',2);
INSERT INTO "sqlite_sequence" VALUES('works',2);
INSERT INTO "sqlite_sequence" VALUES('memos',41);
INSERT INTO "sqlite_sequence" VALUES('steps',15);
INSERT INTO "sqlite_sequence" VALUES('children',4);
INSERT INTO "sqlite_sequence" VALUES('requests',2);
COMMIT;
