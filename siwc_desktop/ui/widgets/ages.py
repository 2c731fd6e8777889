"""How long ago something happened, in words."""

from siwc_desktop.core.i18n import tr, trn


def ago(seconds: float) -> str:
    minutes = int(seconds // 60)
    if minutes < 1:
        return tr("just now")
    if minutes < 60:
        return trn("{count} minute ago", "{count} minutes ago", minutes)
    if minutes < 48 * 60:
        return trn("{count} hour ago", "{count} hours ago", minutes // 60)
    return tr("{count} days ago", count=minutes // (24 * 60))
