"""Every error code: what happened, the next step, what the window offers for it, and what DSH does about it.

Users' scripts and stored records hold the codes, so none is renamed. In the texts:

- `{field}` is a detail that the raiser gives.
- `[with {field}|without]` is for a detail that may be missing, as when a stored code is explained.
- `{at.NAME}` is a row of `places.Place`, which is worded for where the text is read.

The guide's errors.md and the plugin's texts.json are generated from this table.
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


# fmt: off
_AGAIN = "Send the request again."
_AGAIN_OR_CHECK = "Try again. If it keeps happening, run the checks {at.CHECKS}."
_AGAIN_OR_OTHER_MODEL = "Send the request again, or choose another model."
_ALLOW_IN_FIREWALL = "Allow SIWC Desktop in your firewall or security software, then try again."
_CHECK_AGAIN = "Run the check again, or with another model."
_CHECK_PERMISSION = "Check in ChatGPT's settings that SIWC Desktop may use your plan. Then sign in again {at.SIGN_IN}."
_CHOOSE_DEFAULT = "Choose one of your plan's models {at.DEFAULT_MODEL}."
_COMPACT = "Run /compact in DSH, or start a new session."
_COMPACT_AGAIN = "Run /compact in DSH to try again, or start a new session."
_CORRECT_OR_MOVE = "The file was left as it is. Correct it, or move it away to start again."
_GO_ONLINE = "Check that this computer is online, or set a proxy {at.NETWORK}."
_LATER = "Try again in a moment."
_OPEN_LOGIN_PAGE = "Open this network's login page if it has one, or choose another route {at.NETWORK}."
_OTHER_CA_FILE = "Choose another CA file, or none, {at.NETWORK}."
_REMOVE_CONTROL = "Remove it from the settings for this provider in DSH."
_SET_PROXY = "Set the proxy's host and port, or a direct route, {at.NETWORK}."
_SIGN_IN_AGAIN = "Sign in again {at.SIGN_IN}."
_TRY_ANOTHER = "Try another model or a new session. If that fails too, update SIWC Desktop."
_UPDATE_PLUGIN = "Update the plugin {at.UPDATE}."


class Deadline(StrEnum):
    """Which deadline a TIMEOUT is about. DSH's log and the timing records hold these tokens."""

    message: str
    next_step: str

    def __new__(cls, token: str, message: str = "", next_step: str = "") -> Self:
        member = str.__new__(cls, token)
        member._value_, member.message, member.next_step = token, message, next_step
        return member

    HEADERS = ("SIWC_RESPONSE_HEADERS_TIMEOUT",
        "ChatGPT did not begin to answer in time.",
        "A proxy or security software may hold each reply back until it is complete. To find out, run the full check {at.FULL_CHECK}. If it passes, raise responseHeadersTimeoutMs {at.POLICY}.")
    STREAM_TOTAL = ("SIWC_STREAM_TOTAL_TIMEOUT_FROM_HEADERS",
        "The reply did not finish in time.",
        "Ask for less at a time, or raise streamTotalTimeoutMs {at.POLICY}.")
    CATALOG = ("SIWC_CATALOG_TIMEOUT",
        "The list of models did not arrive in time.",
        "Try again, or raise catalogTimeoutMs {at.POLICY}.")
    ERROR_BODY = ("SIWC_ERROR_BODY_TIMEOUT",
        "ChatGPT refused the request, but its reason did not arrive in time.",
        _LATER)


class Code(StrEnum):
    message: str
    next_step: str
    action: Action
    reaction: Reaction

    def __new__(
        cls, code: str, message: str = "", next_step: str = "", action: Action = Action.NONE, reaction: Reaction = Reaction.STOP
    ) -> Self:
        member = str.__new__(cls, code)
        member._value_, member.message, member.next_step = code, message, next_step
        member.action, member.reaction = action, reaction
        return member

    ACCEPTANCE_FAILED = ("ACCEPTANCE_FAILED",
        "In a live check the model gave no text, or did not call the tool.",
        _CHECK_AGAIN)
    ACCEPTANCE_INCONCLUSIVE = ("ACCEPTANCE_INCONCLUSIVE",
        "A live check went through without proving its point.",
        _CHECK_AGAIN)
    ACCESS_DENIED = ("ACCESS_DENIED",
        "ChatGPT denied access, which is usually a workspace policy or a blocked region.",
        "Ask your workspace's administrator, or check the route {at.NETWORK}.")
    ACCOUNT_AMBIGUOUS = ("ACCOUNT_AMBIGUOUS",
        "“{name}” fits more than one account:[{accounts}]",
        "Nothing was changed. Name one by its ID.")
    ACCOUNT_CHANGED = ("ACCOUNT_CHANGED",
        "The reply was stopped because its session was moved to another ChatGPT account.",
        "Send the request again to use that account.", Action.NONE, Reaction.RETRY)
    ACCOUNT_NOT_ACCEPTED = ("ACCOUNT_NOT_ACCEPTED",
        "ChatGPT did not accept this account for the request. The sign-in was kept.",
        "Try again later. If this keeps happening, sign in again {at.SIGN_IN}.", Action.ACCOUNT)
    ACCOUNT_UNAVAILABLE = ("ACCOUNT_UNAVAILABLE",
        "ChatGPT cannot look up your account right now.",
        _LATER, Action.NONE, Reaction.RETRY_SERVER)
    ACCOUNT_UNKNOWN = ("ACCOUNT_UNKNOWN",
        "No account has the ID, label or e-mail “{name}”.",
        "See your accounts {at.ACCOUNTS}.", Action.ACCOUNT)
    APP_NOT_MOVED = ("APP_NOT_MOVED",
        "SIWC Desktop is running from a temporary place, where DSH could not find it again.",
        "Drag it to the Applications folder, then open it from there.")
    BRIDGE_CRASHED = ("BRIDGE_CRASHED",
        "SIWC Desktop's bridge stopped unexpectedly.",
        "It restarts with the next request. If this happens again, run the checks {at.CHECKS}.", Action.NETWORK, Reaction.RETRY)
    BRIDGE_INTERNAL_ERROR = ("BRIDGE_INTERNAL_ERROR",
        "The bridge met an unexpected [{kind}|error].",
        "Send the request again. If this happens again, report it with bridge.log from the data folder.")
    BRIDGE_MISSING = ("BRIDGE_MISSING",
        "SIWC Desktop or its data folder is no longer where the plugin expects it.",
        _UPDATE_PLUGIN, Action.HARNESS)
    BRIDGE_PROTOCOL_ERROR = ("BRIDGE_PROTOCOL_ERROR",
        "SIWC Desktop's bridge and its DSH plugin could not understand each other.",
        _UPDATE_PLUGIN, Action.HARNESS)
    BRIDGE_ROUTE_DIFFERS = ("BRIDGE_ROUTE_DIFFERS",
        "The bridge's route is {theirs}, but this app's is {ours}.",
        "Set the route {at.NETWORK}. Then update the plugin {at.UPDATE}.", Action.HARNESS)
    BRIDGE_UNRESPONSIVE = ("BRIDGE_UNRESPONSIVE",
        "SIWC Desktop's bridge did not answer when it was started.",
        "Check whether security software holds it back, then try again.", Action.HARNESS)
    BRIDGE_VERSION_MISMATCH = ("BRIDGE_VERSION_MISMATCH",
        "The plugin belongs to another version of SIWC Desktop[ than {version}, which it starts].",
        _UPDATE_PLUGIN, Action.HARNESS)
    BUNDLE_FOR_OTHER_PROFILE = ("BUNDLE_FOR_OTHER_PROFILE",
        "This bundle is for profile {made_for}, not {profile}.",
        "Prepare a bundle for this profile.")
    BUNDLE_INVALID = ("BUNDLE_INVALID",
        "The folder is not a compaction bundle that this version can read.",
        "Prepare a new bundle.")
    BUNDLE_UNEXPECTED_CHANGE = ("BUNDLE_UNEXPECTED_CHANGE",
        "The bundle does more than replace the backend. {first}",
        "It cannot be installed. Prepare a new bundle.")
    CACHE_MISSED = ("CACHE_MISSED",
        "A live check did not use ChatGPT's prompt cache.",
        "One miss can be chance, so run the check again. If it repeats, please report it.")
    CALLBACK_ADDRESS_WRONG = ("CALLBACK_ADDRESS_WRONG",
        "The pasted text is not the address that this sign-in ends on.",
        "Copy the whole address from the browser's address bar.")
    CALLBACK_INVALID = ("CALLBACK_INVALID",
        "ChatGPT's reply was an error, was incomplete, or named another registration.",
        "Try again. If it keeps happening, create a new registration {at.ADD_ACCOUNT}.")
    CAPABILITY_UNSUPPORTED = ("CAPABILITY_UNSUPPORTED",
        "The request uses something that a ChatGPT plan does not offer.",
        _TRY_ANOTHER)
    CATALOG_INVALID = ("CATALOG_INVALID",
        "ChatGPT's reply is not this account's model list.",
        "Try again later. Any list saved earlier stays in use.")
    CA_FILE_INVALID = ("CA_FILE_INVALID",
        "[{path}|The CA file] holds no readable certificate in PEM or DER form.",
        _OTHER_CA_FILE, Action.NETWORK)
    CA_FILE_MISSING = ("CA_FILE_MISSING",
        "The CA file[ {path}] does not exist.",
        _OTHER_CA_FILE, Action.NETWORK)
    CERTIFICATE_EXPIRED = ("CERTIFICATE_EXPIRED",
        "The certificate of [{host}|OpenAI] has expired, or is not valid yet.",
        "Check this computer's date and time, then run the checks {at.CHECKS}.", Action.NETWORK)
    CERTIFICATE_MISMATCH = ("CERTIFICATE_MISMATCH",
        "The server that answered for [{host}|OpenAI] has a certificate for another name.",
        _OPEN_LOGIN_PAGE, Action.NETWORK)
    CERTIFICATE_UNTRUSTED = ("CERTIFICATE_UNTRUSTED",
        "The certificate of [{host}|OpenAI] comes from an authority that this computer does not trust.",
        "If your network inspects secure traffic, add its CA file {at.NETWORK}.", Action.NETWORK)
    CHECK_CRASHED = ("CHECK_CRASHED",
        "This check stopped with an unexpected {kind}.",
        "Please report it, with this report.")
    CLIENT_NOT_ENABLED = ("CLIENT_NOT_ENABLED",
        "ChatGPT has not enabled plan use for this app's registration.",
        _CHECK_PERMISSION, Action.ACCOUNT)
    CLOCK_WRONG = ("CLOCK_WRONG",
        "This computer's clock is wrong.",
        "Set the date and time, then sign in again.")
    CLOUDFLARE_CHALLENGE = ("CLOUDFLARE_CHALLENGE",
        "Cloudflare stopped the request with a check that only a browser can pass.",
        "Cloudflare does not trust your IP address. Wait, or try another route {at.NETWORK}.", Action.NETWORK)
    COMPACTION_CREDENTIAL_EMBEDDED = ("COMPACTION_CREDENTIAL_EMBEDDED",
        "The value at {place} looks like a credential, which a bundle would copy.",
        "Read it from the environment instead, as in “!!js process.env.NAME”, then check again.")
    COMPACTION_DSH_UNSUPPORTED = ("COMPACTION_DSH_UNSUPPORTED",
        "A bundle is for DSH {pinned} only, and this is DSH {version}.",
        "You do not need one: the plugin alone makes summaries work.")
    COMPACTION_GLOBAL_BACKEND = ("COMPACTION_GLOBAL_BACKEND",
        "The backend at {place} compacts the whole profile, beside the presets' own backends.",
        "Switch it off, or delete the entry that switches it on, then check again.")
    COMPACTION_GROUP_UNSUPPORTED = ("COMPACTION_GROUP_UNSUPPORTED",
        "The backend at {place} is written in a form that cannot be edited safely.",
        "Write that row out with one key a line and no anchors or aliases, then check again.")
    COMPACTION_MODULE_RELATIVE = ("COMPACTION_MODULE_RELATIVE",
        "The module at {place} is a relative path, which a bundle cannot carry.",
        "Name it by its package or by an absolute file: URL, then check again.")
    COMPACTION_NOTHING_TO_REPAIR = ("COMPACTION_NOTHING_TO_REPAIR",
        "{name} does not use DSH's basic compaction backend, so there is nothing to replace.",
        "To see what each preset uses, run: siwc compaction status")
    COMPACTION_NOT_EFFECTIVE = ("COMPACTION_NOT_EFFECTIVE",
        "After the install, {names} did not have our backend as its only one.",
        "The install was undone. Check the coverage, then prepare a new bundle.")
    COMPACTION_NOT_REPAIRED = ("COMPACTION_NOT_REPAIRED",
        "Compaction works, but the bundle hides later changes to DSH's presets.",
        "Install a new bundle, or roll it back.", Action.COMPACTION)
    COMPACTION_OVERRIDDEN = ("COMPACTION_OVERRIDDEN",
        "Your own patch at {place} overrides every bundle.",
        "That preset needs no bundle: the plugin alone makes its summaries work.")
    COMPACTION_OWNER_DUPLICATE = ("COMPACTION_OWNER_DUPLICATE",
        "Compaction is defined twice: at {first} and at {second}.",
        "Keep one of them. To change a row from another layer, patch it by id instead of inserting it.")
    COMPACTION_OWNER_UNKNOWN = ("COMPACTION_OWNER_UNKNOWN",
        "Compaction at {place} is not run by DSH's basic backend.",
        "Leave it as it is, or restore {module} to use a bundle.")
    COMPACTION_PROVIDER_MISSING = ("COMPACTION_PROVIDER_MISSING",
        "A bundle needs the plugin, which {profile} does not load.",
        "Connect it {at.SETUP_PROFILE}.", Action.HARNESS)
    COMPACTION_UNDO_FAILED = ("COMPACTION_UNDO_FAILED",
        "The install failed, and could not be undone. {cause}",
        "Fix that, then run: siwc compaction rollback --profile {profile}")
    CONNECTION_FAILED = ("CONNECTION_FAILED",
        "No connection to [{host}|OpenAI] could be made.",
        _GO_ONLINE, Action.NETWORK, Reaction.RETRY_TRANSPORT)
    CONNECTION_LOST = ("CONNECTION_LOST",
        "The connection to [{host}|OpenAI] broke before the reply was complete.",
        _AGAIN_OR_CHECK, Action.NETWORK, Reaction.RETRY_TRANSPORT)
    CONNECTION_TIMEOUT = ("CONNECTION_TIMEOUT",
        "Connecting to [{host}|OpenAI] took too long.",
        _GO_ONLINE, Action.NETWORK, Reaction.RETRY_TRANSPORT)
    CONTENT_REFUSED = ("CONTENT_REFUSED",
        "ChatGPT declined the request under its usage policies.",
        "Send a reworded message. It goes without the declined one. If it is declined too, start a new session.")
    CONTEXT_SIZE_INVALID = ("CONTEXT_SIZE_INVALID",
        "The context size is not a whole number of tokens within the allowed range.",
        "Nothing was saved. Enter such a number.")
    CONTEXT_WINDOW_EXCEEDED = ("CONTEXT_WINDOW_EXCEEDED",
        "The conversation is too long for this model.",
        "Run /compact in DSH, or choose a model with a larger context.", Action.NONE, Reaction.COMPACT)
    DATA_FOLDER_UNSUPPORTED = ("DATA_FOLDER_UNSUPPORTED",
        "pnpm cannot install from {path}, because of the # in it.",
        "Set SIWC_HOME to a folder without that character.")
    DEFAULT_MODEL_OTHER = ("DEFAULT_MODEL_OTHER",
        "New sessions start on {model}, not on your ChatGPT plan.",
        _CHOOSE_DEFAULT, Action.HARNESS)
    DEFAULT_MODEL_OVERRIDDEN = ("DEFAULT_MODEL_OVERRIDDEN",
        "{path}, line {line}, makes {theirs} the default model.[ That overrides {ours}.]",
        "Change or delete that entry. This app never edits your patch files.", Action.HARNESS)
    DEFAULT_MODEL_RETIRED = ("DEFAULT_MODEL_RETIRED",
        "New sessions start on {model}, which this account no longer has.",
        _CHOOSE_DEFAULT, Action.HARNESS)
    DEFAULT_MODEL_SAVED = ("DEFAULT_MODEL_SAVED",
        "DSH has saved {model} as its default model, and can change that only while it runs.",
        "Start DSH and try again, or pick the model in DSH.")
    DEFAULT_MODEL_UNSUPPORTED = ("DEFAULT_MODEL_UNSUPPORTED",
        "Profile {profile} has no default model.",
        "The program that uses it names the model, with the provider ID {id}.")
    DESKTOP_NEVER_OPENED = ("DESKTOP_NEVER_OPENED",
        "DSH Desktop has not been opened yet.",
        "Open it once so that it creates its profile, quit it, then try again.")
    DESKTOP_NOT_FOUND = ("DESKTOP_NOT_FOUND",
        "Only DSH Desktop's own command can manage its profile, and it was not found.",
        "Install DSH Desktop, or locate it {at.LOCATE}.")
    DESKTOP_RUNNING = ("DESKTOP_RUNNING",
        "DSH Desktop is running.",
        "Quit it fully, from its tray icon too, then try again.")
    DISCOVERY_INVALID = ("DISCOVERY_INVALID",
        "The sign-in service's description is not the official one.",
        "A proxy or a Wi-Fi login page may be answering in its place. Check your connection.", Action.NETWORK)
    DISPLAY_MISSING = ("DISPLAY_MISSING",
        "There is no display to open the window on.",
        "Run it in a desktop session, or use the siwc command.")
    DNS_BLOCKED = ("DNS_BLOCKED",
        "The name {host} resolves to this computer.",
        "Look for it in your hosts file or DNS filter, or set a proxy {at.NETWORK}.", Action.NETWORK)
    DNS_FAILED = ("DNS_FAILED",
        "The name [{host}|of OpenAI's server] could not be looked up.",
        _GO_ONLINE, Action.NETWORK, Reaction.RETRY_TRANSPORT)
    DSH_NOT_FOUND = ("DSH_NOT_FOUND",
        "DeepSeek Harness was not found on this computer.",
        "Install DSH Desktop, or run “npm install -g @deepseek-ai/dsh”. If you have DSH already, locate it {at.LOCATE}.", Action.HARNESS)
    DSH_NOT_RUNNING = ("DSH_NOT_RUNNING",
        "DSH is not running[ with the profile {profile}].",
        "Start it, then try again.")
    DSH_TIMEOUT = ("DSH_TIMEOUT",
        "{program} did not finish within {seconds:g} seconds.",
        "Let any other DSH plugin operation finish, then try again.")
    DSH_UNUSABLE = ("DSH_UNUSABLE",
        "Cannot start {program}: {reason}.",
        "Reinstall DSH, or locate another dsh command.", Action.HARNESS)
    DSH_VERSION_UNSUPPORTED = ("DSH_VERSION_UNSUPPORTED",
        "This is DSH {version}. The plugin needs {oldest} or later.",
        "Update DSH, then try again.", Action.HARNESS)
    EMPTY_RESPONSE = ("EMPTY_RESPONSE",
        "The reply ended without any content.",
        _AGAIN, Action.NONE, Reaction.RETRY_EMPTY)
    ENVIRONMENT_INVALID = ("ENVIRONMENT_INVALID",
        "A SIWC_ variable has a value that cannot be used.",
        "Correct the variable, or unset it.")
    EVENT_TOO_LARGE = ("EVENT_TOO_LARGE",
        "One event in the reply is larger than [{limit:,} bytes|the limit].",
        "If this keeps happening, raise maxEventBytes {at.POLICY}.")
    FILE_REFUSED = ("FILE_REFUSED",
        "ChatGPT could not use an attached PDF.",
        "Start a new session. Check that the file opens without a password before you attach it again.")
    FILE_STORE_UNSAFE = ("FILE_STORE_UNSAFE",
        "A link, an owner or a permission makes the key's file unsafe.",
        "Correct that, or choose another data folder.", Action.ACCOUNT)
    FILE_TOO_LARGE = ("FILE_TOO_LARGE",
        "[{path}|A file] is larger than the limit[ of {limit:,} bytes].",
        "Check that it is the right file.")
    FILE_UNREADABLE = ("FILE_UNREADABLE",
        "Cannot read [{path}: {reason}|a file].",
        "Check the file and its permissions, then try again.")
    FOLDER_INVALID = ("FOLDER_INVALID",
        "[{path}|The path] is not a folder.",
        "Choose a folder that exists.")
    GRANT_NOT_AUTHORIZED = ("GRANT_NOT_AUTHORIZED",
        "This sign-in does not allow the request.",
        _CHECK_PERMISSION, Action.ACCOUNT)
    GRANT_REFUSED = ("GRANT_REFUSED",
        "ChatGPT refused to complete the sign-in. Most likely, this account's plan is not eligible.",
        "Plan use needs Plus or Pro. To try another account, create a new registration {at.ADD_ACCOUNT}.")
    HOST_SILENT = ("HOST_SILENT",
        "{host} did not answer within {seconds} seconds.",
        "Try again, or choose another route {at.NETWORK}.", Action.NETWORK)
    HOST_UNAVAILABLE = ("HOST_UNAVAILABLE",
        "{host} can be reached, but is not serving requests right now.",
        "The problem is at OpenAI. Try again later.")
    HOST_UNEXPECTED_REPLY = ("HOST_UNEXPECTED_REPLY",
        "The answer from {host} does not look like OpenAI's.",
        "A filter or a Wi-Fi login page may have answered. Try another route {at.NETWORK}.", Action.NETWORK)
    ID_TOKEN_INVALID = ("ID_TOKEN_INVALID",
        "The ID token failed a check.",
        "No identity was saved. Sign in again.")
    IMAGE_OFFLOAD_REQUIRED = ("IMAGE_OFFLOAD_REQUIRED",
        "The conversation's images add up to more than [{limit} MiB|the limit].",
        "Attach fewer or smaller images, or start a new session.", Action.NONE, Reaction.OFFLOAD_IMAGES)
    IMAGE_REFUSED = ("IMAGE_REFUSED",
        "ChatGPT could not use an image in the conversation.",
        "Start a new session without that image.")
    IMAGE_UNAVAILABLE = ("IMAGE_UNAVAILABLE",
        "DSH could not supply an image in this conversation as PNG, JPEG, WebP or GIF.",
        "Choose a text-only model, or attach the image again in a new session.")
    INSTALL_LINKED = ("INSTALL_LINKED",
        "Profile {profile} has {name} as a link to another folder.",
        "Replacing a link can delete its source. Back that folder up, then remove the link.", Action.HARNESS)
    INSTALL_UNVERIFIED = ("INSTALL_UNVERIFIED",
        "Profile {profile} does not hold the files that were installed.",
        "Uninstall {name} from that profile, then install it again.")
    KEYRING_LOCKED = ("KEYRING_LOCKED",
        "The system keyring is locked, or did not answer.",
        "Unlock it, then try again. Your accounts are unchanged.", Action.ACCOUNT)
    KEYRING_UNAVAILABLE = ("KEYRING_UNAVAILABLE",
        "No system keyring could be reached.",
        "Start the keyring (on Linux, GNOME Keyring or KWallet), then try again.", Action.ACCOUNT)
    KEY_LOST = ("KEY_LOST",
        "The key that unlocks your saved sign-ins is missing, or does not fit them.",
        "Sign in again {at.SIGN_IN}. Your accounts and their registrations are kept.", Action.ACCOUNT)
    LABEL_INVALID = ("LABEL_INVALID",
        "A label has 1 to {limit} visible characters and is unique.",
        "Choose another label.")
    LOOPBACK_BLOCKED = ("LOOPBACK_BLOCKED",
        "Programs on this computer cannot reach port {port} on 127.0.0.1.",
        _ALLOW_IN_FIREWALL)
    LOOPBACK_UNAVAILABLE = ("LOOPBACK_UNAVAILABLE",
        "Cannot listen on 127.0.0.1 for the browser's reply: {reason}.",
        _ALLOW_IN_FIREWALL)
    MESSAGE_TOO_LARGE = ("MESSAGE_TOO_LARGE",
        "Your message is too large for this model, so the model did not read it. The session goes on without it.",
        "Send a shorter one. For a long text, save it as a file and give the model its path.")
    MODEL_ALREADY_LISTED = ("MODEL_ALREADY_LISTED",
        "The catalog already lists “{slug}”.",
        "You can use it without adding it.")
    MODEL_CHOICE_INVALID = ("MODEL_CHOICE_INVALID",
        "This model does not offer {key}={value}.",
        "Choose one of these: {values}.")
    MODEL_NOT_ADDED = ("MODEL_NOT_ADDED",
        "You have not added a model “{slug}”.",
        "Only a model that you added can be removed.")
    MODEL_NOT_AVAILABLE = ("MODEL_NOT_AVAILABLE",
        "ChatGPT does not offer this model to this account.",
        "Choose another model.")
    MODEL_UNKNOWN = ("MODEL_UNKNOWN",
        "This account's catalog has no [model “{slug}”|such model].",
        "Choose another model. You can see them all {at.MODELS}.")
    NETWORK_SETTINGS_INVALID = ("NETWORK_SETTINGS_INVALID",
        "The proxy's host, port or login is not valid.",
        "Correct it {at.NETWORK}.")
    OUTPUT_EXISTS = ("OUTPUT_EXISTS",
        "{path} already exists, and a bundle never replaces anything.",
        "Name a folder that does not exist yet.")
    OUTPUT_INSIDE_PROFILE = ("OUTPUT_INSIDE_PROFILE",
        "{path} is inside {folder}, which belongs to DSH.",
        "Name a folder elsewhere, so that nothing reaches DSH before it is reviewed.")
    OUTPUT_ITEM_MISSING = ("OUTPUT_ITEM_MISSING",
        "A part of the reply is missing or was never finished.",
        _AGAIN, Action.NONE, Reaction.RETRY)
    OUTPUT_TOO_LARGE = ("OUTPUT_TOO_LARGE",
        "The reply is larger than [{limit:,} bytes|the limit].",
        "Ask for less, or raise maxOutputBytes {at.POLICY}.")
    OVERLAYS_UNCONFIRMED = ("OVERLAYS_UNCONFIRMED",
        "A --patch file given when DSH starts would override the bundle, and this command cannot see it.",
        "If no such file changes a preset or compaction, add --runtime-overlays none.")
    PATCH_NOT_A_LIST = ("PATCH_NOT_A_LIST",
        "{path} does not hold a list of patches, so DSH cannot start.",
        "Write each entry as a dash and its keys. A file with no entry must hold [].")
    PLAN_NOT_ELIGIBLE = ("PLAN_NOT_ELIGIBLE",
        "This account's plan or workspace cannot be used in other apps.",
        "Choose another account, or ask your workspace's administrator. Signing in again will not help.", Action.ACCOUNT)
    PLAN_OUTDATED = ("PLAN_OUTDATED",
        "Profile {profile} changed in the meantime, so nothing was done.",
        "Try again to see what would change now.")
    PLAN_PERMISSION_MISSING = ("PLAN_PERMISSION_MISSING",
        "This account has not allowed SIWC Desktop to use its ChatGPT plan.",
        "Enable plan use {at.ENABLE_PLAN}.", Action.ACCOUNT)
    PLUGIN_DISPOSED = ("PLUGIN_DISPOSED",
        "The reply was stopped because DSH or SIWC Desktop is shutting down.",
        "Send the request again once it has restarted.")
    PLUGIN_MANAGER_FAILED = ("PLUGIN_MANAGER_FAILED",
        "DSH's plugin manager failed ({reason}).",
        "For its full report, run: dsh plugin --profile {profile} install")
    PLUGIN_MISSING = ("PLUGIN_MISSING",
        "One of our bundles or your own patch file needs the plugin, which is not installed.",
        "Install the plugin, or uninstall what is left.", Action.HARNESS)
    PLUGIN_NOT_INSTALLED = ("PLUGIN_NOT_INSTALLED",
        "No DSH profile has the plugin, so DSH cannot use your plan yet.",
        "Connect DSH {at.SETUP}.", Action.HARNESS)
    PLUGIN_OVERRIDDEN = ("PLUGIN_OVERRIDDEN",
        "Your patch file disables the plugin's row, sets its config or inserts it again.",
        "Delete that entry. If it is the last one, write [] instead.", Action.HARNESS)
    PLUGIN_PART_OFF = ("PLUGIN_PART_OFF",
        "A part of the plugin is off in this DSH. {loss}",
        "The rest works. Look for an update to SIWC Desktop.", Action.HARNESS)
    PLUGIN_STALE = ("PLUGIN_STALE",
        "The installed plugin does not fit this app.",
        _UPDATE_PLUGIN, Action.HARNESS)
    PNPM_MISSING = ("PNPM_MISSING",
        "{name} was installed with pnpm, which is no longer on PATH or cannot run.",
        "Make “pnpm --version” work in a terminal, then try again.")
    POLICY_CONFLICT = ("POLICY_CONFLICT",
        "The saved policy changed while you were editing.",
        "Nothing was saved. Keep your edits or load the saved policy, then save again.")
    POLICY_INVALID = ("POLICY_INVALID",
        "The policy breaks one or more rules.",
        "Nothing was saved. To correct it: {fixes}.")
    POLICY_UNREADABLE = ("POLICY_UNREADABLE",
        "The policy file cannot be read as key: value pairs.",
        "A policy is UTF-8 JSON or YAML, with lines such as “maxRetries: 1”.")
    PRESET_UNKNOWN = ("PRESET_UNKNOWN",
        "Profile {profile} has no preset named {name}.",
        "Leave the preset out to include them all, or choose from: {names}.")
    PROFILE_BUSY = ("PROFILE_BUSY",
        "DSH could not open {path} for a change.",
        "Check that the folder is writable and let any other plugin operation finish, then try again.")
    PROFILE_CHANGED = ("PROFILE_CHANGED",
        "Profile {profile} has changed since this bundle was prepared.",
        "Nothing was installed. Prepare a new bundle and review it.")
    PROFILE_HAS_BOM = ("PROFILE_HAS_BOM",
        "{path} starts with a byte order mark, which DSH cannot read.",
        "Save it as UTF-8 without a BOM, then try again.", Action.HARNESS)
    PROFILE_INVALID = ("PROFILE_INVALID",
        "[{path}|A file] cannot be understood[: {reason}].",
        "The file was left as it is. DSH needs it to be JSON in UTF-8; correct it, then try again.", Action.HARNESS)
    PROFILE_UNCOMPOSABLE = ("PROFILE_UNCOMPOSABLE",
        "DSH cannot compose the profile {profile}.",
        "For the cause, run: dsh --profile {profile} --dump-config")
    PROFILE_UNKNOWN = ("PROFILE_UNKNOWN",
        "{home} has no profile named {name}.",
        "Choose one of these: {names}.")
    PROXY_AUTH_FAILED = ("PROXY_AUTH_FAILED",
        "The proxy[ at {proxy}] refused the user name or password.",
        "Enter them again {at.NETWORK}.", Action.NETWORK)
    PROXY_AUTH_REQUIRED = ("PROXY_AUTH_REQUIRED",
        "The proxy[ at {proxy}] needs a user name and password.",
        "Enter the proxy, the user name and the password {at.NETWORK}.", Action.ENTER_PROXY)
    PROXY_AUTH_UNSUPPORTED = ("PROXY_AUTH_UNSUPPORTED",
        "The proxy[ at {proxy}] needs [{method}|NTLM, Kerberos or Digest] authentication, which SIWC Desktop does not support.",
        "Run a local relay such as Px or Cntlm, and enter its address {at.NETWORK}.", Action.ENTER_PROXY)
    PROXY_FORBIDDEN = ("PROXY_FORBIDDEN",
        "The proxy[ at {proxy}] does not allow connections to [{host}|OpenAI].",
        "Allow that host in the proxy's rules, or choose another route {at.NETWORK}.", Action.NETWORK)
    PROXY_INVALID = ("PROXY_INVALID",
        "The proxy address[ in {source}] is not of the form host:port.",
        "Correct it, or enter a proxy {at.NETWORK}.", Action.ENTER_PROXY)
    PROXY_PAC_UNSUPPORTED = ("PROXY_PAC_UNSUPPORTED",
        "The system picks its proxy with a PAC script, which SIWC Desktop does not run.",
        _SET_PROXY, Action.ENTER_PROXY)
    PROXY_PASSWORD_LOST = ("PROXY_PASSWORD_LOST",
        "The key that unlocks the saved proxy password is missing.",
        "Enter the password again {at.NETWORK}.", Action.ENTER_PASSWORD)
    PROXY_PROTOCOL = ("PROXY_PROTOCOL",
        "The program at [{proxy}|the proxy's address] does not answer like a proxy of this type.",
        "Check its port and its type, HTTP or SOCKS5, and correct them {at.NETWORK}.", Action.NETWORK, Reaction.RETRY)
    PROXY_SETTING_UNREADABLE = ("PROXY_SETTING_UNREADABLE",
        "The system's proxy setting could not be read.",
        _SET_PROXY, Action.NETWORK, Reaction.RETRY)
    PROXY_TUNNEL_FAILED = ("PROXY_TUNNEL_FAILED",
        "The proxy[ at {proxy}] could not reach [{host}|OpenAI].",
        "Check the proxy's own connection, or choose another route {at.NETWORK}.", Action.NETWORK, Reaction.RETRY_TRANSPORT)
    PROXY_UNREACHABLE = ("PROXY_UNREACHABLE",
        "The proxy[ at {proxy}] does not answer.",
        "Start the proxy, or correct its address {at.NETWORK}.", Action.NETWORK, Reaction.RETRY_TRANSPORT)
    PROXY_UNSUPPORTED = ("PROXY_UNSUPPORTED",
        "The proxy[ in {source}] is neither an HTTP nor a SOCKS5 proxy.",
        "Enter an HTTP or SOCKS5 proxy {at.NETWORK}.", Action.ENTER_PROXY)
    QT_LIBRARIES_MISSING = ("QT_LIBRARIES_MISSING",
        "The window needs system libraries that are not installed.",
        "On Debian or Ubuntu, run: sudo apt install {packages}")
    RATE_LIMIT = ("RATE_LIMIT",
        "ChatGPT is getting requests too quickly.",
        _LATER, Action.NONE, Reaction.RETRY_RATE_LIMIT)
    REASONING_STATE_MISSING = ("REASONING_STATE_MISSING",
        "The model's reasoning came without the encrypted state that later turns need.",
        _AGAIN_OR_OTHER_MODEL, Action.NONE, Reaction.RETRY)
    REFRESH_BUSY = ("REFRESH_BUSY",
        "Another process is renewing the sign-in, and has not finished.",
        "If that process is paused, resume it. If the disk is full, free some space. Then try again.", Action.NONE, Reaction.RETRY_SERVER)
    REGION_UNSUPPORTED = ("REGION_UNSUPPORTED",
        "OpenAI does not serve the country or region that this connection comes from.",
        "The route may differ from your browser's. Check it {at.NETWORK}.", Action.NETWORK)
    REGISTRATION_REJECTED = ("REGISTRATION_REJECTED",
        "ChatGPT no longer knows this registration of SIWC Desktop.",
        "Create a new registration {at.ADD_ACCOUNT}.", Action.ACCOUNT)
    REMOTE_REVOCATION_UNCONFIRMED = ("REMOTE_REVOCATION_UNCONFIRMED",
        "The tokens are deleted here, but ChatGPT did not confirm their revocation.",
        "Disconnect the app in ChatGPT: Settings > Security and login > Sign in with ChatGPT.")
    REPLAY_REFUSED = ("REPLAY_REFUSED",
        "ChatGPT does not accept this session's stored reasoning.",
        _TRY_ANOTHER)
    REPLY_BUFFERED = ("REPLY_BUFFERED",
        "A long reply arrived all at once, so a proxy or security software is probably holding replies back. Longer ones will time out.",
        "Turn on streaming in that program, or choose another route {at.NETWORK}. Otherwise raise responseHeadersTimeoutMs {at.POLICY}.", Action.NETWORK)
    REQUEST_EMPTY = ("REQUEST_EMPTY",
        "There is no message to send.",
        "Write a prompt first.")
    REQUEST_INVALID = ("REQUEST_INVALID",
        "DSH's request could not be read[, at {path}].",
        "Update SIWC Desktop and its DSH plugin, or start a new session.")
    REQUEST_REFUSED = ("REQUEST_REFUSED",
        "ChatGPT refused the request as invalid.",
        _TRY_ANOTHER)
    REQUEST_TOO_LARGE = ("REQUEST_TOO_LARGE",
        "The request is [{size:,} bytes, and the limit is {limit:,}|too large to send].",
        _COMPACT, Action.NONE, Reaction.COMPACT)
    RESPONSE_FAILED = ("RESPONSE_FAILED",
        "ChatGPT could not finish the reply.",
        _AGAIN, Action.NONE, Reaction.RETRY)
    RESPONSE_INCOMPLETE = ("RESPONSE_INCOMPLETE",
        "ChatGPT stopped the reply before it was complete.",
        "Ask for less at a time, or reword the request.")
    RESPONSE_TOO_LARGE = ("RESPONSE_TOO_LARGE",
        "A reply is larger than the limit[ of {limit:,} bytes].",
        _AGAIN_OR_CHECK)
    RESPONSE_UNDECODABLE = ("RESPONSE_UNDECODABLE",
        "The reply from [{host}|OpenAI] is compressed in a way that cannot be read.",
        "A proxy may be changing it. Run the checks {at.CHECKS}.", Action.NETWORK, Reaction.RETRY)
    ROUTE_NOT_SUPPORTED = ("ROUTE_NOT_SUPPORTED",
        "ChatGPT does not allow this kind of request on a plan.",
        "Update SIWC Desktop.")
    ROUTE_TAKEN = ("ROUTE_TAKEN",
        "Another plugin, {name}, uses the provider ID {id}.",
        "DSH can use only one of the two. Switch that one off in profile {profile}.", Action.HARNESS)
    SEARCH_OUTDATED = ("SEARCH_OUTDATED",
        "Another bundle's web settings have changed, and the search bundle still has the old ones.",
        "Turn web search off, then on again.", Action.HARNESS)
    SEARCH_OVERRIDDEN = ("SEARCH_OVERRIDDEN",
        "Your patch file or another bundle decides the search provider, so the switch has no effect.",
        "Change the search provider there.", Action.HARNESS)
    SEARCH_REFUSED = ("SEARCH_REFUSED",
        "ChatGPT refused the web search. Your workspace's policy or this model may not allow it.",
        "Searching again will not help. Try another model, ask your workspace's administrator, or turn off web search {at.SEARCH}.", Action.HARNESS)
    SEARCH_UNSUPPORTED = ("SEARCH_UNSUPPORTED",
        "Profile {profile} has no web search.",
        "Choose a profile that has DSH's web tools.")
    SELF_TEST_FAILED = ("SELF_TEST_FAILED",
        "A step of the self-test did not work on this DSH.",
        "Update SIWC Desktop and DSH, then run the self-test again.", Action.HARNESS)
    SERVICE_UNAVAILABLE = ("SERVICE_UNAVAILABLE",
        "ChatGPT is overloaded or has a fault.",
        _LATER, Action.NONE, Reaction.RETRY_SERVER)
    SESSION_ACCOUNT_REMOVED = ("SESSION_ACCOUNT_REMOVED",
        "This session's ChatGPT account is no longer on this computer, and nothing is sent to another.",
        "Move the session to an account that is signed in {at.MOVE_SESSION}. You can move all sessions {at.MOVE_ALL}.")
    SETTINGS_CONFLICT = ("SETTINGS_CONFLICT",
        "The settings changed after you saw the list, so nothing was imported.",
        "Import the file again to see what would change now.")
    SETTINGS_FILE_INVALID = ("SETTINGS_FILE_INVALID",
        "The file to import is damaged, of another kind or from a newer version.",
        "Nothing was imported. Correct the file, or export it again.")
    SETTINGS_INVALID = ("SETTINGS_INVALID",
        "The file settings.json is damaged, breaks a rule or is from a newer version.",
        _CORRECT_OR_MOVE)
    SIGNED_OUT = ("SIGNED_OUT",
        "The reply was stopped because its ChatGPT account was signed out.",
        "Sign in {at.SIGN_IN}.", Action.ACCOUNT)
    SIGNING_KEY_UNKNOWN = ("SIGNING_KEY_UNKNOWN",
        "The sign-in service has not published the key that signed its reply.",
        "Try again in a few minutes.", Action.NONE, Reaction.RETRY)
    SIGN_IN_DECLINED = ("SIGN_IN_DECLINED",
        "The sign-in was declined in the browser.",
        "Try again when you are ready.", Action.ACCOUNT)
    SIGN_IN_REQUIRED = ("SIGN_IN_REQUIRED",
        "The account is not signed in, or its sign-in has ended.",
        _SIGN_IN_AGAIN, Action.ACCOUNT)
    SIGN_IN_SERVICE_REFUSED = ("SIGN_IN_SERVICE_REFUSED",
        "The sign-in service refused the request.",
        _AGAIN_OR_CHECK, Action.NETWORK)
    SIGN_IN_SERVICE_TIMEOUT = ("SIGN_IN_SERVICE_TIMEOUT",
        "The sign-in service did not answer in time.",
        "Check your connection, then try again.", Action.NETWORK, Reaction.RETRY_TRANSPORT)
    SIGN_IN_SERVICE_UNAVAILABLE = ("SIGN_IN_SERVICE_UNAVAILABLE",
        "The sign-in service is unavailable right now.",
        "Try again in a few minutes. Your accounts are unchanged.", Action.NONE, Reaction.RETRY_SERVER)
    SIGN_IN_TIMEOUT = ("SIGN_IN_TIMEOUT",
        "The browser did not return from ChatGPT.",
        "ChatGPT usually refuses Business, Enterprise and Edu workspaces. Try again, or create a new registration for another account {at.ADD_ACCOUNT}.", Action.ACCOUNT)
    SIMULATOR_PORT_UNAVAILABLE = ("SIMULATOR_PORT_UNAVAILABLE",
        "Port {port} cannot be used: {reason}.",
        "Choose another with --port, or leave the option out.")
    SIWC_COMPACTION_CONFIG_INVALID = ("SIWC_COMPACTION_CONFIG_INVALID",
        "Our backend does not load, because it refuses the setting at {place}.",
        "Correct that setting, or delete it.")
    SIWC_COMPACTION_REQUIRED = ("SIWC_COMPACTION_REQUIRED",
        "This conversation could not be compacted, so the turn was stopped.",
        "Your message is kept. Send another once the cause has passed, or choose another model.")
    SIWC_SUMMARY_CANCELLED = ("SIWC_SUMMARY_CANCELLED",
        "The summary was cancelled.",
        _COMPACT_AGAIN)
    SIWC_SUMMARY_INVALID = ("SIWC_SUMMARY_INVALID",
        "The model did not answer with a finished text summary.",
        _COMPACT_AGAIN)
    SIWC_SUMMARY_REJECTED = ("SIWC_SUMMARY_REJECTED",
        "DSH did not keep the summary. It may have been too long.",
        _COMPACT_AGAIN)
    SIWC_SUMMARY_SKIPPED = ("SIWC_SUMMARY_SKIPPED",
        "No summary was requested, because one would make no room now, or one has just failed.",
        "There is nothing to do. The session is compacted later.")
    SIWC_SUMMARY_TIMEOUT = ("SIWC_SUMMARY_TIMEOUT",
        "The summary took [over {limit} ms (summaryTimeoutMs)|too long].",
        "Run /compact in DSH to try again, or raise summaryTimeoutMs {at.POLICY}.")
    SIWC_SUMMARY_TOO_LARGE = ("SIWC_SUMMARY_TOO_LARGE",
        "The summary passed [{limit} bytes (maxSummaryBytes)|its size limit].",
        "Run /compact in DSH to try again, or raise maxSummaryBytes {at.POLICY}.")
    STORE_BUSY = ("STORE_BUSY",
        "Another SIWC Desktop process is still holding [{path}|a file].",
        "Let it finish, then try again.", Action.NONE, Reaction.RETRY)
    STORE_INVALID = ("STORE_INVALID",
        "[{path}|A file] cannot be understood[: {reason}].",
        _CORRECT_OR_MOVE)
    STORE_UNWRITABLE = ("STORE_UNWRITABLE",
        "Cannot write [{path}: {reason}|a file].",
        "Free some disk space or make the folder writable, then try again.", Action.NONE, Reaction.RETRY)
    STREAM_IDLE_TIMEOUT = ("STREAM_IDLE_TIMEOUT",
        "The reply went silent for too long.",
        "Send the request again, or raise streamIdleTimeoutMs {at.POLICY}.", Action.NONE, Reaction.RETRY)
    STREAM_INTERRUPTED = ("STREAM_INTERRUPTED",
        "The reply stopped before it was complete.",
        _AGAIN, Action.NONE, Reaction.RETRY)
    STREAM_MALFORMED = ("STREAM_MALFORMED",
        "The reply is not a valid event stream.",
        "Send the request again. If this keeps happening, check whether a proxy alters replies.", Action.NONE, Reaction.RETRY)
    TASK_BLOCKED = ("TASK_BLOCKED",
        "DSH did not let the task go on. Its session may be archived, or a plugin may have blocked the step.",
        "Open the session in DSH, and send a message there.")
    TASK_GOAL_BLOCKED = ("TASK_GOAL_BLOCKED",
        "The task's goal is blocked, or has used all its rounds.",
        "Open the session in DSH to see why.")
    TASK_INTERRUPTED = ("TASK_INTERRUPTED",
        "DSH ended while this task was running.",
        "Start DSH, then continue the task.")
    TASK_NOT_CONTINUED = ("TASK_NOT_CONTINUED",
        "DSH could not continue this task. Its session may be archived, deleted or open in another DSH.",
        "Open the session in DSH, and send a message there.")
    TASK_UNKNOWN = ("TASK_UNKNOWN",
        "No task has the ID “{name}”.",
        "See your tasks {at.TASKS}.")
    TIMEOUT = ("TIMEOUT",
        "ChatGPT did not answer within the timeout.",
        "Try again. If this keeps happening, raise the timeout {at.POLICY}.", Action.NONE, Reaction.RETRY_TIMEOUT)
    TLS_FAILED = ("TLS_FAILED",
        "The secure connection to [{host}|OpenAI] was cut off while it was being set up.",
        "A firewall or proxy may be blocking that host. Try another route {at.NETWORK}.", Action.NETWORK, Reaction.RETRY_TRANSPORT)
    TOKENS_STRANDED = ("TOKENS_STRANDED",
        "The saved sign-ins cannot be unlocked, and this would discard them.",
        "Restore the keyring or the key, or sign out of each account first.", Action.ACCOUNT)
    TOKEN_EXPIRED = ("TOKEN_EXPIRED",
        "ChatGPT says that the sign-in has expired.",
        _SIGN_IN_AGAIN, Action.ACCOUNT, Reaction.RETRY)
    TOKEN_REPLY_INVALID = ("TOKEN_REPLY_INVALID",
        "The sign-in service's reply lacked the expected tokens.",
        "Try again. If it keeps happening, check your connection.", Action.NETWORK, Reaction.RETRY)
    TOOL_ARGUMENTS_MALFORMED = ("TOOL_ARGUMENTS_MALFORMED",
        "The model's arguments for a tool are not a JSON object. Nothing was run.",
        _AGAIN, Action.NONE, Reaction.RETRY)
    TOOL_CALLS_INVALID = ("TOOL_CALLS_INVALID",
        "The model made an invalid tool call three times in a row.[ {cause}]",
        "Send the request again, reword it, or choose another model.")
    TOOL_DUPLICATED = ("TOOL_DUPLICATED",
        "Two tools in the request have the same name.",
        "Disable one of the DSH plugins that declare them.")
    TOOL_NAMESPACE_WRONG = ("TOOL_NAMESPACE_WRONG",
        "The model called a tool outside DSH's namespace. Nothing was run.",
        _AGAIN, Action.NONE, Reaction.RETRY)
    TOOL_SCHEMA_REFUSED = ("TOOL_SCHEMA_REFUSED",
        "ChatGPT refused the parameter schema of [the tool {tool}|one of the tools][, from the MCP server {server}].",
        "Turn off the MCP server or plugin that provides the tool, or ask its author to correct the schema.")
    TOOL_UNDECLARED = ("TOOL_UNDECLARED",
        "The model called a tool that it was not offered. Nothing was run.",
        _AGAIN, Action.NONE, Reaction.RETRY)
    UNEXPECTED_ERROR = ("UNEXPECTED_ERROR",
        "Something went wrong inside SIWC Desktop.",
        "Try again. If it keeps happening, report it with [{path}|window.log from the data folder].")
    UNEXPECTED_REDIRECT = ("UNEXPECTED_REDIRECT",
        "The request was redirected, and SIWC Desktop follows no redirects.",
        _OPEN_LOGIN_PAGE, Action.NETWORK)
    UNEXPECTED_STATUS = ("UNEXPECTED_STATUS",
        "ChatGPT gave an unexpected answer.",
        _LATER)
    UNSUPPORTED_CONTENT = ("UNSUPPORTED_CONTENT",
        "A message holds a kind of content that ChatGPT does not take from its sender.",
        "Start a new session, or continue this one with another provider.")
    UNSUPPORTED_IMAGE_INPUT = ("UNSUPPORTED_IMAGE_INPUT",
        "This model does not take images.",
        "Choose a model that lists images among its inputs.")
    UNSUPPORTED_MAX_TOKENS = ("UNSUPPORTED_MAX_TOKENS",
        "A ChatGPT plan does not accept maxTokens.",
        _REMOVE_CONTROL)
    UNSUPPORTED_OUTPUT = ("UNSUPPORTED_OUTPUT",
        "The model answered with a kind of content that DSH cannot use.",
        _AGAIN_OR_OTHER_MODEL)
    UNSUPPORTED_REASONING_EFFORT = ("UNSUPPORTED_REASONING_EFFORT",
        "This model does not offer the chosen reasoning effort.",
        "[Choose one of these: {efforts}|Choose another effort in DSH, or leave it unset].")
    UNSUPPORTED_STOP = ("UNSUPPORTED_STOP",
        "A ChatGPT plan does not accept stop.",
        _REMOVE_CONTROL)
    UNSUPPORTED_TEMPERATURE = ("UNSUPPORTED_TEMPERATURE",
        "A ChatGPT plan does not accept temperature.",
        _REMOVE_CONTROL)
    USAGE_LIMIT_REACHED = ("USAGE_LIMIT_REACHED",
        "ChatGPT usage limit reached. It may be your plan's limit or the one set for this app.",
        "Go on when the limit resets. Manage usage at {usage_url}", Action.MANAGE_USAGE)
    USAGE_UNAVAILABLE = ("USAGE_UNAVAILABLE",
        "ChatGPT cannot check your usage right now.",
        _LATER, Action.NONE, Reaction.RETRY_SERVER)
    WINDOW_NOT_OPENED = ("WINDOW_NOT_OPENED",
        "SIWC Desktop's window did not open.",
        "Start it yourself. To see the cause, run “siwc-desktop” in a terminal.")
    WORKSPACE_DEACTIVATED = ("WORKSPACE_DEACTIVATED",
        "This account's ChatGPT workspace has been deactivated.",
        "Ask your workspace's administrator, or choose another account {at.SELECT_ACCOUNT}.", Action.ACCOUNT)
    YAML_INVALID = ("YAML_INVALID",
        "{file}, line {line}, is not valid YAML: {reason}.",
        "Correct it, save the file as UTF-8, then try again.")
    YAML_TOO_LARGE = ("YAML_TOO_LARGE",
        "{file} exceeds 16 MiB, 2 million values or 100 levels once aliases are expanded.",
        "Check that it is the right file, and simplify it.")
    YAML_UNSUPPORTED = ("YAML_UNSUPPORTED",
        "{file}, line {line}, uses a form of YAML that SIWC Desktop cannot read.",
        "Write that line in a simpler form, then try again.")
