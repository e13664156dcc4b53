"""What pays for Gemini CLI's turns. No command of its own says, so this follows its rules."""

from collections.abc import Mapping
from pathlib import Path

from ....core.agents.profile import Profile
from ...sandbox.places import GEMINI_LOGIN
from ..protocol import Payer
from .user_files import folder_of, settings_of, with_own_variables

_LOGGED_OUT = Payer("nothing, since it is not logged in", "gemini, and log in; or export GEMINI_API_KEY", True)
_BY_VARIABLE = {
    "GOOGLE_GENAI_USE_GCA": "oauth-personal",
    "GOOGLE_GENAI_USE_VERTEXAI": "vertex-ai",
    "GOOGLE_GEMINI_BASE_URL": "gateway",
    "GEMINI_API_KEY": "gemini-api-key",
    "GEMINI_CLI_USE_COMPUTE_ADC": "compute-default-credentials",
}


def chosen_login(env: Mapping[str, str]) -> str | None:
    match settings_of(env):
        case {"security": {"auth": {"selectedType": str(chosen)}}} if chosen:
            return chosen
        case _:
            return None


def implied_login(env: Mapping[str, str]) -> str | None:
    return next((login for name, login in _BY_VARIABLE.items() if env.get(name, "") not in ("", "false")), None)


def payer(profile: Profile, env: Mapping[str, str], checkout: Path) -> Payer:
    env = with_own_variables(env)
    match chosen_login(env) or implied_login(env):
        case None:
            return _LOGGED_OUT
        case "oauth-personal":
            elsewhere = ("GEMINI_FORCE_ENCRYPTED_FILE_STORAGE", "GOOGLE_CLOUD_ACCESS_TOKEN")
            is_kept = any(map(env.get, (*elsewhere, "GOOGLE_APPLICATION_CREDENTIALS")))
            is_there = is_kept or (folder_of(env) / GEMINI_LOGIN).exists()
            return Payer("the Google account that it is logged in with") if is_there else _LOGGED_OUT
        case "gemini-api-key" if env.get("GEMINI_API_KEY"):
            return Payer("the API key in GEMINI_API_KEY")
        case "gemini-api-key":
            return Payer("the API key that it has stored")
        case "gateway":
            return Payer("the gateway in GOOGLE_GEMINI_BASE_URL")
        case _:
            return Payer("your Google Cloud project")
