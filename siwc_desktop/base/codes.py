"""Every error code: what it means, what the window offers for it, and what DSH does about it.

docs/guide/errors.md is generated from this table. Users' scripts and stored records hold the codes, so none is renamed.
"""

from enum import Enum, StrEnum, auto
from typing import Self


class Action(Enum):
    """The button that the window offers beside an error."""

    NONE = auto()
    ACCOUNT = auto()
    HARNESS = auto()
    COMPACTION = auto()
    NETWORK = auto()
    ENTER_PROXY = auto()
    ENTER_PASSWORD = auto()
    MANAGE_USAGE = auto()


class Reaction(Enum):
    """What DSH does with a failed request. But for the first two, each value is the code that DSH is given."""

    #: DSH is given our own code, and stops the turn.
    STOP = None
    #: DSH is given our own code, which the plugin lists in its retry policy.
    RETRY = ""
    RETRY_SERVER = "SERVER"
    RETRY_TRANSPORT = "TRANSPORT"
    RETRY_RATE_LIMIT = "RATE_LIMIT"
    RETRY_TIMEOUT = "TIMEOUT"
    RETRY_EMPTY = "EMPTY_RESPONSE"
    COMPACT = "CONTEXT_WINDOW_EXCEEDED"
    OFFLOAD_IMAGES = "IMAGE_OFFLOAD_REQUIRED"

    @property
    def retries(self) -> bool:
        """Whether the same request is sent again."""
        return self not in (Reaction.STOP, Reaction.COMPACT, Reaction.OFFLOAD_IMAGES)


class Deadline(StrEnum):
    """Which deadline a TIMEOUT is about. DSH's log and the timing records hold these tokens."""

    HEADERS = "SIWC_RESPONSE_HEADERS_TIMEOUT"
    STREAM_TOTAL = "SIWC_STREAM_TOTAL_TIMEOUT_FROM_HEADERS"
    CATALOG = "SIWC_CATALOG_TIMEOUT"
    ERROR_BODY = "SIWC_ERROR_BODY_TIMEOUT"


class Code(StrEnum):
    meaning: str
    action: Action
    reaction: Reaction

    def __new__(
        cls, code: str, meaning: str = "", action: Action = Action.NONE, reaction: Reaction = Reaction.STOP
    ) -> Self:
        member = str.__new__(cls, code)
        member._value_, member.meaning, member.action, member.reaction = code, meaning, action, reaction
        return member

    # fmt: off
    ACCEPTANCE_FAILED = "ACCEPTANCE_FAILED", "In a live check the model gave no text, or did not call the tool"
    ACCEPTANCE_INCONCLUSIVE = "ACCEPTANCE_INCONCLUSIVE", "A live check went through without proving its point (warning)"
    ACCESS_DENIED = "ACCESS_DENIED", "A 403, usually a workspace policy or region"
    ACCOUNT_AMBIGUOUS = "ACCOUNT_AMBIGUOUS", "The name fits more than one account; nothing was done"
    ACCOUNT_CHANGED = "ACCOUNT_CHANGED", "Another account was selected during the reply", Action.NONE, Reaction.RETRY
    ACCOUNT_NOT_ACCEPTED = "ACCOUNT_NOT_ACCEPTED", "A 401 that confirms no revocation; the sign-in is kept", Action.ACCOUNT
    ACCOUNT_UNAVAILABLE = "ACCOUNT_UNAVAILABLE", "The service cannot look up the account now", Action.NONE, Reaction.RETRY_SERVER
    ACCOUNT_UNKNOWN = "ACCOUNT_UNKNOWN", "No account has that ID, label or e-mail", Action.ACCOUNT
    APP_NOT_MOVED = "APP_NOT_MOVED", "macOS runs the app from a temporary path"
    BRIDGE_CRASHED = "BRIDGE_CRASHED", "The bridge stopped; it restarts with the next request", Action.HARNESS, Reaction.RETRY
    BRIDGE_INTERNAL_ERROR = "BRIDGE_INTERNAL_ERROR", "A bug in the bridge; its type and place are in `bridge.log`"
    BRIDGE_MISSING = "BRIDGE_MISSING", "The recorded bridge command or data folder is gone", Action.HARNESS
    BRIDGE_PROTOCOL_ERROR = "BRIDGE_PROTOCOL_ERROR", "The plugin or the bridge received a line that it cannot read", Action.HARNESS
    BRIDGE_ROUTE_DIFFERS = "BRIDGE_ROUTE_DIFFERS", "The bridge takes another route than the app (warning)", Action.HARNESS
    BRIDGE_UNRESPONSIVE = "BRIDGE_UNRESPONSIVE", "The bridge did not answer its handshake within 30 s", Action.HARNESS
    BRIDGE_VERSION_MISMATCH = "BRIDGE_VERSION_MISMATCH", "The installed plugin and the app speak different protocol versions", Action.HARNESS
    BUNDLE_FOR_OTHER_PROFILE = "BUNDLE_FOR_OTHER_PROFILE", "The bundle was prepared for another profile"
    BUNDLE_INVALID = "BUNDLE_INVALID", "The folder is not a compaction bundle, or is of a newer format"
    BUNDLE_UNEXPECTED_CHANGE = "BUNDLE_UNEXPECTED_CHANGE", "The bundle does more than replace the backend, or DSH reads it differently"
    CALLBACK_ADDRESS_WRONG = "CALLBACK_ADDRESS_WRONG", "The pasted text is not the address that this sign-in ends on; the wait goes on"
    CALLBACK_INVALID = "CALLBACK_INVALID", "The browser's reply was an error, incomplete, or for another registration"
    CAPABILITY_UNSUPPORTED = "CAPABILITY_UNSUPPORTED", "The request uses something that a plan lacks"
    CATALOG_INVALID = "CATALOG_INVALID", "The reply was no model list, or an empty one; the saved list stays"
    CA_FILE_INVALID = "CA_FILE_INVALID", "The CA file cannot be read, or holds no PEM or DER certificate", Action.NETWORK
    CA_FILE_MISSING = "CA_FILE_MISSING", "The CA file does not exist", Action.NETWORK
    CERTIFICATE_EXPIRED = "CERTIFICATE_EXPIRED", "The certificate is out of date", Action.NETWORK
    CERTIFICATE_MISMATCH = "CERTIFICATE_MISMATCH", "The certificate is for another name", Action.NETWORK
    CERTIFICATE_UNTRUSTED = "CERTIFICATE_UNTRUSTED", "The certificate's authority is unknown", Action.NETWORK
    CHECK_CRASHED = "CHECK_CRASHED", "One of the doctor's checks met an unexpected error"
    CLIENT_NOT_ENABLED = "CLIENT_NOT_ENABLED", "Plan use is off for this registration", Action.ACCOUNT
    CLOCK_WRONG = "CLOCK_WRONG", "This computer's clock is off by the amount stated"
    CLOUDFLARE_CHALLENGE = "CLOUDFLARE_CHALLENGE", "Cloudflare asks for a check that only a browser can pass", Action.NETWORK
    COMPACTION_CREDENTIAL_EMBEDDED = "COMPACTION_CREDENTIAL_EMBEDDED", "A preset holds what looks like a credential"
    COMPACTION_DSH_UNSUPPORTED = "COMPACTION_DSH_UNSUPPORTED", "A bundle is for another DSH version. Automatic compaction still works"
    COMPACTION_GLOBAL_BACKEND = "COMPACTION_GLOBAL_BACKEND", "A top-level backend is on in a profile whose presets have their own"
    COMPACTION_GROUP_UNSUPPORTED = "COMPACTION_GROUP_UNSUPPORTED", "The backend's rows are computed, included, not isolated or not addressable"
    COMPACTION_MODULE_RELATIVE = "COMPACTION_MODULE_RELATIVE", "A preset names a module by a relative path"
    COMPACTION_NOTHING_TO_REPAIR = "COMPACTION_NOTHING_TO_REPAIR", "The preset or profile does not use DSH's basic backend"
    COMPACTION_NOT_EFFECTIVE = "COMPACTION_NOT_EFFECTIVE", "After the install a preset did not have our backend; the install was undone"
    COMPACTION_NOT_REPAIRED = "COMPACTION_NOT_REPAIRED", "The installed bundle is stale: it hides later changes to DSH's presets", Action.COMPACTION
    COMPACTION_OVERRIDDEN = "COMPACTION_OVERRIDDEN", "Your patch file defines the preset, so a bundle cannot change it"
    COMPACTION_OWNER_DUPLICATE = "COMPACTION_OWNER_DUPLICATE", "Two backends, or one preset inserted twice"
    COMPACTION_OWNER_UNKNOWN = "COMPACTION_OWNER_UNKNOWN", "DSH's basic backend does not run this preset's compaction, so a bundle cannot change it"
    COMPACTION_PROVIDER_MISSING = "COMPACTION_PROVIDER_MISSING", "A bundle needs the plugin, which the profile does not load", Action.HARNESS
    COMPACTION_UNDO_FAILED = "COMPACTION_UNDO_FAILED", "An install failed and could not be undone"
    CONNECTION_FAILED = "CONNECTION_FAILED", "No connection could be made", Action.NETWORK, Reaction.RETRY_TRANSPORT
    CONNECTION_LOST = "CONNECTION_LOST", "The connection broke before the reply was complete", Action.NETWORK, Reaction.RETRY_TRANSPORT
    CONNECTION_TIMEOUT = "CONNECTION_TIMEOUT", "Connecting took too long", Action.NETWORK, Reaction.RETRY_TRANSPORT
    CONTENT_REFUSED = "CONTENT_REFUSED", "Declined under the usage policies"
    CONTEXT_SIZE_INVALID = "CONTEXT_SIZE_INVALID", "A context override is out of range"
    CONTEXT_WINDOW_EXCEEDED = "CONTEXT_WINDOW_EXCEEDED", "The conversation is too long for the model", Action.NONE, Reaction.COMPACT
    DATA_FOLDER_UNSUPPORTED = "DATA_FOLDER_UNSUPPORTED", "The data folder's path has a `#`, which pnpm cuts off"
    DEFAULT_MODEL_OTHER = "DEFAULT_MODEL_OTHER", "New sessions of the profile start on a model that is not on the plan", Action.HARNESS
    DEFAULT_MODEL_OVERRIDDEN = "DEFAULT_MODEL_OVERRIDDEN", "Your patch file chooses the default model, and overrides ours", Action.HARNESS
    DEFAULT_MODEL_RETIRED = "DEFAULT_MODEL_RETIRED", "The profile's default model is no longer in the account's catalog", Action.HARNESS
    DEFAULT_MODEL_UNSUPPORTED = "DEFAULT_MODEL_UNSUPPORTED", "The profile has no default model; its client chooses one"
    DESKTOP_NEVER_OPENED = "DESKTOP_NEVER_OPENED", "Desktop has not created its profile"
    DESKTOP_NOT_FOUND = "DESKTOP_NOT_FOUND", "The `desktop` profile was asked for, but Desktop's own command was not found"
    DESKTOP_RUNNING = "DESKTOP_RUNNING", "Desktop's profile cannot change while the app is open"
    DISCOVERY_INVALID = "DISCOVERY_INVALID", "The sign-in service's description is not the official one", Action.NETWORK
    DISPLAY_MISSING = "DISPLAY_MISSING", "There is no display to open the window on"
    DNS_BLOCKED = "DNS_BLOCKED", "The host's name resolves to this computer (doctor's warning)", Action.NETWORK
    DNS_FAILED = "DNS_FAILED", "The host's name could not be looked up", Action.NETWORK, Reaction.RETRY_TRANSPORT
    DSH_NOT_FOUND = "DSH_NOT_FOUND", "No `dsh` in any place that is searched, or the saved one is gone", Action.HARNESS
    DSH_TIMEOUT = "DSH_TIMEOUT", "DSH's command did not finish in time"
    DSH_UNUSABLE = "DSH_UNUSABLE", "DSH's command cannot start or reports no version, or SIWC_DSH names no program", Action.HARNESS
    DSH_VERSION_UNSUPPORTED = "DSH_VERSION_UNSUPPORTED", "DSH is older than the plugin supports", Action.HARNESS
    EMPTY_RESPONSE = "EMPTY_RESPONSE", "The reply had no message or tool call", Action.NONE, Reaction.RETRY_EMPTY
    ENVIRONMENT_INVALID = "ENVIRONMENT_INVALID", "A `SIWC_*` variable has an impossible value"
    EVENT_TOO_LARGE = "EVENT_TOO_LARGE", "One event is over `maxEventBytes`"
    FILE_REFUSED = "FILE_REFUSED", "The service could not use an attached PDF; the request is sent again without it"
    FILE_STORE_UNSAFE = "FILE_STORE_UNSAFE", "A link, owner or permission makes the file store unsafe", Action.ACCOUNT
    FILE_TOO_LARGE = "FILE_TOO_LARGE", "A file is past its size limit"
    FILE_UNREADABLE = "FILE_UNREADABLE", "A file or folder cannot be read"
    GRANT_NOT_AUTHORIZED = "GRANT_NOT_AUTHORIZED", "The sign-in does not allow the request", Action.ACCOUNT
    GRANT_REFUSED = "GRANT_REFUSED", "The sign-in was refused, most likely because the plan is not eligible"
    HOST_SILENT = "HOST_SILENT", "A host accepted the connection but did not answer a test", Action.NETWORK
    HOST_UNAVAILABLE = "HOST_UNAVAILABLE", "A host answered a test with 429 or 5xx"
    HOST_UNEXPECTED_REPLY = "HOST_UNEXPECTED_REPLY", "Something other than OpenAI answered a test", Action.NETWORK
    ID_TOKEN_INVALID = "ID_TOKEN_INVALID", "The ID token failed a check; no identity was saved"
    IMAGE_OFFLOAD_REQUIRED = "IMAGE_OFFLOAD_REQUIRED", "A request's images pass 20 MiB", Action.NONE, Reaction.OFFLOAD_IMAGES
    IMAGE_REFUSED = "IMAGE_REFUSED", "The service could not use an image"
    IMAGE_UNAVAILABLE = "IMAGE_UNAVAILABLE", "DSH supplied no usable bytes for an image"
    INSTALL_LINKED = "INSTALL_LINKED", "Our package is installed as a link", Action.HARNESS
    INSTALL_UNVERIFIED = "INSTALL_UNVERIFIED", "After an install the profile does not hold the files that were installed"
    KEYRING_LOCKED = "KEYRING_LOCKED", "The keyring is locked or silent; you are still signed in", Action.ACCOUNT
    KEYRING_UNAVAILABLE = "KEYRING_UNAVAILABLE", "There is no working keyring", Action.ACCOUNT
    KEY_LOST = "KEY_LOST", "The key to the tokens is gone", Action.ACCOUNT
    LABEL_INVALID = "LABEL_INVALID", "The label is empty, too long or taken"
    LOOPBACK_BLOCKED = "LOOPBACK_BLOCKED", "The sign-in listener cannot be reached on this computer"
    LOOPBACK_UNAVAILABLE = "LOOPBACK_UNAVAILABLE", "No port on 127.0.0.1 could be opened"
    MODEL_ALREADY_LISTED = "MODEL_ALREADY_LISTED", "The catalog lists the model, so it needs no adding"
    MODEL_CHOICE_INVALID = "MODEL_CHOICE_INVALID", "The slug is malformed, or the model does not offer that effort or verbosity"
    MODEL_NOT_ADDED = "MODEL_NOT_ADDED", "Only a model that you added can be removed"
    MODEL_NOT_AVAILABLE = "MODEL_NOT_AVAILABLE", "The service does not offer the model to this account; the catalog is reloaded"
    MODEL_UNKNOWN = "MODEL_UNKNOWN", "The catalog has no such model"
    NETWORK_SETTINGS_INVALID = "NETWORK_SETTINGS_INVALID", "The proxy's host, port or login is malformed"
    OUTPUT_EXISTS = "OUTPUT_EXISTS", "The bundle's folder already exists"
    OUTPUT_INSIDE_PROFILE = "OUTPUT_INSIDE_PROFILE", "The bundle's folder is among DSH's profiles"
    OUTPUT_ITEM_MISSING = "OUTPUT_ITEM_MISSING", "A part of the reply is missing or unfinished", Action.NONE, Reaction.RETRY
    OUTPUT_TOO_LARGE = "OUTPUT_TOO_LARGE", "The reply is over `maxOutputBytes`"
    OVERLAYS_UNCONFIRMED = "OVERLAYS_UNCONFIRMED", "`--runtime-overlays none` was not given"
    PATCH_NOT_A_LIST = "PATCH_NOT_A_LIST", "A patch file holds no list of patches, so DSH cannot start"
    PLAN_NOT_ELIGIBLE = "PLAN_NOT_ELIGIBLE", "The plan or workspace cannot be used in other apps", Action.ACCOUNT
    PLAN_OUTDATED = "PLAN_OUTDATED", "The profile changed after you saw the list of changes; nothing was done"
    PLAN_PERMISSION_MISSING = "PLAN_PERMISSION_MISSING", "The account did not allow plan use", Action.ACCOUNT
    PLUGIN_DISPOSED = "PLUGIN_DISPOSED", "The provider shut down during the reply"
    PLUGIN_MANAGER_FAILED = "PLUGIN_MANAGER_FAILED", "`dsh plugin` failed"
    PLUGIN_MISSING = "PLUGIN_MISSING", "One of our bundles or your own patch file needs the plugin, which is not installed", Action.HARNESS
    PLUGIN_NOT_INSTALLED = "PLUGIN_NOT_INSTALLED", "No DSH profile has the plugin", Action.HARNESS
    PLUGIN_OVERRIDDEN = "PLUGIN_OVERRIDDEN", "A user's patch disables, reconfigures or re-inserts the plugin's row", Action.HARNESS
    PLUGIN_PART_OFF = "PLUGIN_PART_OFF", "This DSH lacks something that one part of the plugin needs; the rest works", Action.HARNESS
    PLUGIN_STALE = "PLUGIN_STALE", "The installed plugin does not fit this app", Action.HARNESS
    PNPM_MISSING = "PNPM_MISSING", "The package was installed with pnpm, which is no longer on PATH or cannot run"
    POLICY_CONFLICT = "POLICY_CONFLICT", "Another process saved a policy while this one was being edited"
    POLICY_INVALID = "POLICY_INVALID", "The policy breaks one or more rules; each is listed with its key"
    POLICY_UNREADABLE = "POLICY_UNREADABLE", "The policy file is missing, empty, over 1 MiB, from a newer version, or not key: value pairs"
    PRESET_UNKNOWN = "PRESET_UNKNOWN", "The profile has no such preset"
    PROFILE_BUSY = "PROFILE_BUSY", "DSH could not lock or create the profile"
    PROFILE_CHANGED = "PROFILE_CHANGED", "The profile changed after the bundle was prepared"
    PROFILE_HAS_BOM = "PROFILE_HAS_BOM", "The profile's package.json starts with a byte order mark, which DSH cannot read", Action.HARNESS
    PROFILE_INVALID = "PROFILE_INVALID", "The profile's package.json is not valid JSON of the expected shape", Action.HARNESS
    PROFILE_UNCOMPOSABLE = "PROFILE_UNCOMPOSABLE", "DSH could not compose the profile"
    PROFILE_UNKNOWN = "PROFILE_UNKNOWN", "No such DSH profile"
    PROXY_AUTH_FAILED = "PROXY_AUTH_FAILED", "The proxy refused the login", Action.NETWORK
    PROXY_AUTH_REQUIRED = "PROXY_AUTH_REQUIRED", "The proxy wants a login", Action.ENTER_PROXY
    PROXY_AUTH_UNSUPPORTED = "PROXY_AUTH_UNSUPPORTED", "The proxy wants NTLM, Kerberos or Digest", Action.ENTER_PROXY
    PROXY_FORBIDDEN = "PROXY_FORBIDDEN", "The proxy's rules forbid the host", Action.NETWORK
    PROXY_INVALID = "PROXY_INVALID", "A proxy address in a variable, the system or the settings is not host:port", Action.ENTER_PROXY
    PROXY_PAC_UNSUPPORTED = "PROXY_PAC_UNSUPPORTED", "The system picks its proxy with a PAC script", Action.ENTER_PROXY
    PROXY_PASSWORD_LOST = "PROXY_PASSWORD_LOST", "The key to the proxy password is gone", Action.ENTER_PASSWORD
    PROXY_PROTOCOL = "PROXY_PROTOCOL", "What listens there is not that kind of proxy", Action.NETWORK, Reaction.RETRY
    PROXY_SETTING_UNREADABLE = "PROXY_SETTING_UNREADABLE", "The system's proxy setting could not be read", Action.NETWORK, Reaction.RETRY
    PROXY_TUNNEL_FAILED = "PROXY_TUNNEL_FAILED", "The proxy could not reach the host in time", Action.NETWORK, Reaction.RETRY_TRANSPORT
    PROXY_UNREACHABLE = "PROXY_UNREACHABLE", "Nothing answers at the proxy's address", Action.NETWORK, Reaction.RETRY_TRANSPORT
    PROXY_UNSUPPORTED = "PROXY_UNSUPPORTED", "The proxy is neither HTTP nor SOCKS5", Action.ENTER_PROXY
    QT_LIBRARIES_MISSING = "QT_LIBRARIES_MISSING", "Linux lacks system libraries that the window needs"
    RATE_LIMIT = "RATE_LIMIT", "Requests come too quickly", Action.NONE, Reaction.RETRY_RATE_LIMIT
    REASONING_STATE_MISSING = "REASONING_STATE_MISSING", "Reasoning came without its encrypted state", Action.NONE, Reaction.RETRY
    REFRESH_BUSY = "REFRESH_BUSY", "Another process, which the message names, is renewing the sign-in and has not finished", Action.NONE, Reaction.RETRY_SERVER
    REGION_UNSUPPORTED = "REGION_UNSUPPORTED", "OpenAI does not serve the region that the connection comes from", Action.NETWORK
    REGISTRATION_REJECTED = "REGISTRATION_REJECTED", "ChatGPT no longer knows the client ID", Action.ACCOUNT
    REMOTE_REVOCATION_UNCONFIRMED = "REMOTE_REVOCATION_UNCONFIRMED", "The tokens are deleted here, but may still be valid"
    REPLAY_REFUSED = "REPLAY_REFUSED", "The service refused stored reasoning", Action.NONE, Reaction.RETRY_SERVER
    REQUEST_EMPTY = "REQUEST_EMPTY", "The request has no message"
    REQUEST_INVALID = "REQUEST_INVALID", "DSH's request could not be read"
    REQUEST_REFUSED = "REQUEST_REFUSED", "The service called the request invalid"
    REQUEST_TOO_LARGE = "REQUEST_TOO_LARGE", "The body is over `maxRequestBytes`, or the service answered 413"
    RESPONSE_FAILED = "RESPONSE_FAILED", "The service failed the reply for an unknown reason", Action.NONE, Reaction.RETRY
    RESPONSE_INCOMPLETE = "RESPONSE_INCOMPLETE", "An output limit or the content filter stopped the reply"
    RESPONSE_TOO_LARGE = "RESPONSE_TOO_LARGE", "A reply passed its size limit"
    RESPONSE_UNDECODABLE = "RESPONSE_UNDECODABLE", "A reply's compression is damaged or unknown", Action.NETWORK, Reaction.RETRY
    ROUTE_NOT_SUPPORTED = "ROUTE_NOT_SUPPORTED", "The endpoint is not allowed on a plan"
    ROUTE_TAKEN = "ROUTE_TAKEN", "Another plugin provides `chatgpt-subscription`", Action.HARNESS
    SEARCH_OUTDATED = "SEARCH_OUTDATED", "Another bundle's web settings changed after our search bundle copied them", Action.HARNESS
    SEARCH_OVERRIDDEN = "SEARCH_OVERRIDDEN", "Your patch file or another bundle decides the search provider, so the switch has no effect", Action.HARNESS
    SEARCH_REFUSED = "SEARCH_REFUSED", "The workspace's policy or the model does not allow web search", Action.HARNESS
    SEARCH_UNSUPPORTED = "SEARCH_UNSUPPORTED", "The profile has no web search"
    SELF_TEST_FAILED = "SELF_TEST_FAILED", "A step of the self-test did not work on this DSH", Action.HARNESS
    SERVICE_UNAVAILABLE = "SERVICE_UNAVAILABLE", "The service is overloaded or has a fault", Action.NONE, Reaction.RETRY_SERVER
    SETTINGS_CONFLICT = "SETTINGS_CONFLICT", "The settings changed after you saw an import's list of changes; nothing was imported"
    SETTINGS_FILE_INVALID = "SETTINGS_FILE_INVALID", "The file to import is damaged, of another kind or from a newer version; nothing was imported"
    SETTINGS_INVALID = "SETTINGS_INVALID", "`settings.json` is damaged, breaks a rule or is from a newer version; it is left as it is"
    SIGNED_OUT = "SIGNED_OUT", "The account was signed out during the reply", Action.ACCOUNT
    SIGNING_KEY_UNKNOWN = "SIGNING_KEY_UNKNOWN", "The ID token's key is not published", Action.NONE, Reaction.RETRY
    SIGN_IN_DECLINED = "SIGN_IN_DECLINED", "The sign-in was declined in the browser", Action.ACCOUNT
    SIGN_IN_REQUIRED = "SIGN_IN_REQUIRED", "No account is signed in and selected, or its grant has ended", Action.ACCOUNT
    SIGN_IN_SERVICE_REFUSED = "SIGN_IN_SERVICE_REFUSED", "The sign-in service refused for an unknown reason", Action.NETWORK
    SIGN_IN_SERVICE_TIMEOUT = "SIGN_IN_SERVICE_TIMEOUT", "The sign-in service did not answer; the tokens are kept", Action.NETWORK, Reaction.RETRY_TRANSPORT
    SIGN_IN_SERVICE_UNAVAILABLE = "SIGN_IN_SERVICE_UNAVAILABLE", "The sign-in service has a fault; the tokens are kept", Action.NONE, Reaction.RETRY_SERVER
    SIGN_IN_TIMEOUT = "SIGN_IN_TIMEOUT", "The browser did not return in ten minutes", Action.ACCOUNT
    SIMULATOR_PORT_UNAVAILABLE = "SIMULATOR_PORT_UNAVAILABLE", "`siwc simulator` cannot listen on the port given"
    SIWC_COMPACTION_CONFIG_INVALID = "SIWC_COMPACTION_CONFIG_INVALID", "The compaction backend has a bad or unknown setting"
    SIWC_COMPACTION_REQUIRED = "SIWC_COMPACTION_REQUIRED", "Compaction failed, so the turn was stopped; the prompt is kept"
    SIWC_SUMMARY_CANCELLED = "SIWC_SUMMARY_CANCELLED", "A summary was cancelled; history is intact"
    SIWC_SUMMARY_INVALID = "SIWC_SUMMARY_INVALID", "The model gave no finished text summary"
    SIWC_SUMMARY_REJECTED = "SIWC_SUMMARY_REJECTED", "DSH did not keep a summary, such as one that is no shorter"
    SIWC_SUMMARY_TIMEOUT = "SIWC_SUMMARY_TIMEOUT", "A summary passed `summaryTimeoutMs`"
    SIWC_SUMMARY_TOO_LARGE = "SIWC_SUMMARY_TOO_LARGE", "A summary passed `maxSummaryBytes` or 1,024 blocks"
    STORE_BUSY = "STORE_BUSY", "Another process has held a lock for too long", Action.NONE, Reaction.RETRY
    STORE_INVALID = "STORE_INVALID", "A stored file is damaged or from a newer version; it is left as it is"
    STORE_UNWRITABLE = "STORE_UNWRITABLE", "The disk is full, or the place is not writable"
    STREAM_IDLE_TIMEOUT = "STREAM_IDLE_TIMEOUT", "No bytes came for `streamIdleTimeoutMs`", Action.NONE, Reaction.RETRY
    STREAM_INTERRUPTED = "STREAM_INTERRUPTED", "The reply stopped part-way", Action.NONE, Reaction.RETRY
    STREAM_MALFORMED = "STREAM_MALFORMED", "The reply is not a valid event stream", Action.NONE, Reaction.RETRY
    TIMEOUT = "TIMEOUT", "A deadline of the request policy has passed. The error names it", Action.NETWORK, Reaction.RETRY_TIMEOUT
    TLS_FAILED = "TLS_FAILED", "The TLS handshake was cut off", Action.NETWORK, Reaction.RETRY_TRANSPORT
    TOKENS_STRANDED = "TOKENS_STRANDED", "The change would discard sign-ins whose key cannot be reached", Action.ACCOUNT
    TOKEN_EXPIRED = "TOKEN_EXPIRED", "The service called the token expired, and one refresh did not help or came too late", Action.ACCOUNT
    TOKEN_REPLY_INVALID = "TOKEN_REPLY_INVALID", "The token reply lacked the expected tokens", Action.NETWORK, Reaction.RETRY
    TOOL_ARGUMENTS_MALFORMED = "TOOL_ARGUMENTS_MALFORMED", "A call's arguments are not a JSON object", Action.NONE, Reaction.RETRY
    TOOL_CALLS_INVALID = "TOOL_CALLS_INVALID", "The model made an invalid tool call three times in one step; none was run"
    TOOL_DUPLICATED = "TOOL_DUPLICATED", "Two tools have one name"
    TOOL_NAMESPACE_WRONG = "TOOL_NAMESPACE_WRONG", "The model called a tool outside the `dsh` namespace", Action.NONE, Reaction.RETRY
    TOOL_SCHEMA_REFUSED = "TOOL_SCHEMA_REFUSED", "The service refused the schema of the tool that the message names"
    TOOL_UNDECLARED = "TOOL_UNDECLARED", "The model called a tool that it was not offered", Action.NONE, Reaction.RETRY
    UNEXPECTED_ERROR = "UNEXPECTED_ERROR", "A bug in the window; its type and place are in `window.log`"
    UNEXPECTED_REDIRECT = "UNEXPECTED_REDIRECT", "The request was redirected", Action.NETWORK
    UNEXPECTED_STATUS = "UNEXPECTED_STATUS", "An HTTP status with no known meaning"
    UNSUPPORTED_CONTENT = "UNSUPPORTED_CONTENT", "A message holds a block that its role cannot send"
    UNSUPPORTED_IMAGE_INPUT = "UNSUPPORTED_IMAGE_INPUT", "The model takes no images"
    UNSUPPORTED_MAX_TOKENS = "UNSUPPORTED_MAX_TOKENS", "A plan cannot cap a reply"
    UNSUPPORTED_OUTPUT = "UNSUPPORTED_OUTPUT", "The reply holds a kind of content that DSH cannot use"
    UNSUPPORTED_REASONING_EFFORT = "UNSUPPORTED_REASONING_EFFORT", "The model does not offer the effort"
    UNSUPPORTED_STOP = "UNSUPPORTED_STOP", "A plan takes no stop sequences"
    UNSUPPORTED_TEMPERATURE = "UNSUPPORTED_TEMPERATURE", "A plan takes no temperature"
    USAGE_LIMIT_REACHED = "USAGE_LIMIT_REACHED", "The plan's, the app's or the workspace's limit is reached", Action.MANAGE_USAGE
    USAGE_UNAVAILABLE = "USAGE_UNAVAILABLE", "The service cannot check usage now", Action.NONE, Reaction.RETRY_SERVER
    WINDOW_NOT_OPENED = "WINDOW_NOT_OPENED", "The window was started from DSH's Settings, and did not open"
    YAML_INVALID = "YAML_INVALID", "A YAML file is not valid as DSH reads it, or is not UTF-8. The message gives the line"
    YAML_TOO_LARGE = "YAML_TOO_LARGE", "A YAML file exceeds 16 MiB, 2 million values or 100 levels, aliases expanded"
    YAML_UNSUPPORTED = "YAML_UNSUPPORTED", "A YAML file uses a rare form that DSH reads and SIWC Desktop cannot"
    # fmt: on
