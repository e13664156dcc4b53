"""Where credentials and caches usually lie. A relative path starts at the home directory."""

_UNDER_XDG_CONFIG = (
    *("gh", "hub", "glab-cli", "tea", "git/credentials", "github-copilot"),
    *("gcloud", "doctl", "hcloud", "rclone", "op", "sops", "containers/auth.json"),
    *("google-chrome", "google-chrome-beta", "chromium", "BraveSoftware", "microsoft-edge", "vivaldi", "opera"),
    *("mozilla", "Slack", "1Password", "Bitwarden CLI"),
)
_UNDER_APPLICATION_SUPPORT = (
    *("Google/Chrome", "Chromium", "BraveSoftware", "Microsoft Edge", "Vivaldi", "Arc", "Firefox", "Slack"),
    *("tea", "glab-cli", "doctl"),
)
GEMINI_LOGIN = "oauth_creds.json"
GEMINI_KEYS = (".env", "gemini-credentials.json", "mcp-oauth-tokens.json", "a2a-oauth-tokens.json")
_OF_GEMINI = (GEMINI_LOGIN, *GEMINI_KEYS)
CREDENTIALS = (
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".git-credential-cache", ".password-store", ".Xauthority"),
    *(".aws", ".azure", ".kube", ".oci", ".boto", ".s3cfg", ".docker/config.json", ".vault-token", ".fly"),
    *(".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".prefect", ".pgpass", ".my.cnf"),
    *(".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".cache/huggingface/token"),
    *(".mozilla", ".thunderbird", ".pki", ".local/share/keyrings", ".local/share/kwalletd"),
    *("snap/firefox", "snap/chromium", ".var/app"),
    *(".bash_history", ".zsh_history"),
    *(".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".local/share/opencode/auth.json"),
    *(f".gemini/{name}" for name in _OF_GEMINI),
    *(".pi/agent/auth.json", ".pi/agent/mcp-auth.json"),
    *(f".config/{name}" for name in _UNDER_XDG_CONFIG),
    *("Library/Keychains", "Library/Cookies", "Library/Safari"),
    *(f"Library/Application Support/{name}" for name in _UNDER_APPLICATION_SUPPORT),
)
MOVED_CREDENTIALS = {
    "XDG_CONFIG_HOME": _UNDER_XDG_CONFIG,
    "XDG_DATA_HOME": ("keyrings", "opencode/auth.json"),
    "CLAUDE_CONFIG_DIR": (".credentials.json", ".claude.json"),
    "CODEX_HOME": ("auth.json",),
    "PI_CODING_AGENT_DIR": ("auth.json", "mcp-auth.json"),
    "GEMINI_CLI_HOME": tuple(f".gemini/{name}" for name in _OF_GEMINI),
    "CARGO_HOME": ("credentials", "credentials.toml"),
    "DOCKER_CONFIG": ("config.json",),
    **dict.fromkeys(
        (
            *("GNUPGHOME", "NETRC", "GH_CONFIG_DIR", "XAUTHORITY", "KUBECONFIG", "AZURE_CONFIG_DIR"),
            *("AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
            *("CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"),
        ),
        ("",),
    ),
}
"""By the variable that moves them."""

MOVED_SETTINGS = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GIT_CONFIG_GLOBAL")
"""Variables that take a part of the home directory elsewhere."""
NAME_SERVICES = ("/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/var/lib/sss/pipes/nss")
"""Sockets without which users and hosts may have no names."""
ACCELERATORS = ("nvidia*", "dri", "kfd")
"""In /dev."""

CACHES = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "UV_TOOL_BIN_DIR": "bin",
    "PIPX_HOME": "pipx",
    "PIPX_BIN_DIR": "bin",
    "POETRY_CACHE_DIR": "poetry",
    "PDM_LOG_DIR": "pdm-logs",
    "WORKON_HOME": "pipenv",
    "PRE_COMMIT_HOME": "pre-commit",
    "npm_config_cache": "npm",
    "COREPACK_HOME": "corepack",
    "PNPM_HOME": "pnpm-home",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "DENO_DIR": "deno",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
    "MAVEN_USER_HOME": "maven",
    "NUGET_PACKAGES": "nuget",
    "DOTNET_CLI_HOME": "dotnet",
    "COMPOSER_CACHE_DIR": "composer",
    "GEM_HOME": "gems",
    "GEM_SPEC_CACHE": "gem-specs",
    "BUNDLE_USER_CACHE": "bundler",
    "PUB_CACHE": "pub",
    "HEX_HOME": "hex",
    "CCACHE_DIR": "ccache",
    "CHROME_CONFIG_HOME": "chrome",
}
"""By variable, a folder among the project's caches."""
SETTINGS_IN_CACHES = {
    "CARGO_HOME": (".cargo", ("config.toml", "config")),
    "GRADLE_USER_HOME": (".gradle", ("gradle.properties", "init.gradle", "init.d")),
}
"""These variables also move the tool's settings, so the owner's are linked there."""
INSTALLED_IN_CACHE = ("ms-playwright", "puppeteer", "Cypress")
"""Browsers that the owner has installed into ~/.cache, and that no install of a lane would fetch."""
