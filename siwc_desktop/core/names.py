"""Names that users, OpenAI or DSH have recorded. None of them may change."""

APP_NAME = "SIWC Desktop"
#: The client ID with which OpenAI is asked for a new registration.
UNREGISTERED_CLIENT = "dynamic_agent_client"
ROUTE = "chatgpt-subscription"
KEYRING_SERVICE = "chatgpt-subscription-login"
PLUGIN_PACKAGE = "siwc-desktop-dsh"
USAGE_URL = "https://chatgpt.com/settings/usage"
