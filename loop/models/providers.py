"""What each provider is called, where its key is, and which one `auto` means."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec

from loop.models.adapter import Role
from loop.study.settings import Backend

# Jev through Vercel's AI Gateway. The SDK misreads the dialect of its other route, /v1/evaluate.
GATEWAY_URL, GATEWAY_KEY = "https://ai-gateway.vercel.sh/typesafe", "AI_GATEWAY_API_KEY"
GATEWAY_PREFIX, GATEWAY_MODEL = "typesafe-ai/", "typesafe-ai/jev"


@dataclass(frozen=True)
class Service:
    keys: tuple[str, ...]  # the first that is set wins, as in the provider's SDK
    url_variable: str
    url: str
    models: Mapping[Role, str]
    priced_as: str  # the provider's id in genai-prices

    def key_variable(self, env: Mapping[str, str]) -> str | None:
        return next((name for name in self.keys if env.get(name, "").strip()), None)

    def own_name(self, model: str) -> str:
        """Of a model that Vercel's gateway has renamed."""
        if model == GATEWAY_MODEL:
            return self.models["player"]
        return model.removeprefix(GATEWAY_PREFIX)


SERVICES = {
    "anthropic": Service(
        keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        url_variable="ANTHROPIC_BASE_URL",
        url="https://api.anthropic.com",
        models={
            "coder": "claude-sonnet-5-5",
            "vision": "claude-haiku-5-5",
            "player": "claude-haiku-5-5",
        },
        priced_as="anthropic",
    ),
    "gemini": Service(
        keys=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        url_variable="GOOGLE_GEMINI_BASE_URL",
        url="https://generativelanguage.googleapis.com",
        models={
            "coder": "gemini-3.8-flash",
            "vision": "gemini-3.5-flash-lite",
            "player": "gemini-3.5-flash-lite",
        },
        priced_as="google",
    ),
    "openai": Service(
        keys=("OPENAI_API_KEY",),
        url_variable="OPENAI_BASE_URL",
        url="https://api.openai.com/v1",
        models={"coder": "gpt-5.4", "vision": "gpt-5.4-mini"},
        priced_as="openai",
    ),
    "jev": Service(
        keys=("TYPESAFE_API_KEY",),
        url_variable="TYPESAFE_BASE_URL",
        url="https://api.typesafe.ai",
        models={"player": "jev-latest"},
        priced_as="typesafe",
    ),
}

KEY_VARIABLES = frozenset(
    {
        *(name for service in SERVICES.values() for name in service.keys),
        GATEWAY_KEY,
        "ANTHROPIC_CUSTOM_HEADERS",
        "ANTHROPIC_IDENTITY_TOKEN",
        "ANTHROPIC_IDENTITY_TOKEN_FILE",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CODEX_API_KEY",
        "GOOGLE_APPLICATION_CREDENTIALS",
        "OPENAI_ADMIN_KEY",
        "OPENAI_CUSTOM_HEADERS",
    }
)

_PREFERRED = {
    "coder": ("anthropic", "gemini", "openai"),
    "vision": ("gemini", "anthropic", "openai"),
}


def key_variables(*backends: Backend) -> frozenset[str]:
    """KEY_VARIABLES, and those that these back ends name in `api_key_env` and `headers`."""
    return KEY_VARIABLES.union(*(backend.key_variables for backend in backends))


def resolve(backend: Backend, role: Role, env: Mapping[str, str]) -> Backend:
    """Settles `auto` and fills in the default model."""
    if backend.provider == "auto":
        provider = next((name for name in _PREFERRED[role] if _is_ready(name, env)), None)
        if provider is None:
            return Backend(provider="explorer" if role == "coder" else "local")
        backend = backend.model_copy(update={"provider": provider})
    if backend.is_model and not backend.model:
        return backend.model_copy(update={"model": SERVICES[backend.provider].models[role]})
    return backend


def _is_ready(provider: str, env: Mapping[str, str]) -> bool:
    service = SERVICES[provider]
    # There is no telling which models an OpenAI-compatible server has.
    if provider == "openai" and (env.get(service.url_variable) or not find_spec("openai")):
        return False
    return service.key_variable(env) is not None
