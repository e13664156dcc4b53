from laneherd.adapters.process.environment import for_children, for_git

KEPT = {"PATH": "x", "GIT_SSH_COMMAND": "x"}


def test_git_is_not_tied_to_the_callers_repository():
    assert for_git(KEPT | dict.fromkeys(["GIT_DIR", "GIT_INDEX_FILE", "PREFECT_API_URL"], "x")) == KEPT


def test_children_get_no_token_secret_or_identity_of_the_caller():
    withheld = ["GH_TOKEN", "GITEA_TOKEN", "PREFECT_API_AUTH_STRING", "LANEHERD_TOKEN", "LANEHERD_COORDINATOR", "JIRA"]
    assert for_children(KEPT | dict.fromkeys(withheld, "x"), ["JIRA"]) == KEPT
