"""A bundle held against the DSH on this computer: the final verdict, and whether it can be installed."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from siwc_desktop.core.errors import SiwcError
from siwc_desktop.dsh.compaction.deploy import InstallPlan, plan_install
from siwc_desktop.dsh.compaction.survey import take_survey
from siwc_desktop.dsh.compaction.verdict import Verdict
from siwc_desktop.dsh.host import Profile, find_dsh


class Review(NamedTuple):
    verdict: Verdict
    #: None if the profile could not be read, so that the saved original was not compared with it.
    profile: Profile | None = None
    plan: InstallPlan | None = None
    obstacle: SiwcError | None = None
    #: The profile already runs these very bytes.
    installed: bool = False


def review(verdict: Verdict, environ: Mapping[str, str] = os.environ) -> Review:
    """Never raises: a bundle can be reviewed on a computer without DSH."""
    try:
        profile = find_dsh(environ).profile(verdict.provenance.profile)
        survey = take_survey(profile)
    except SiwcError as error:
        return Review(verdict, obstacle=error)
    final = verdict.against(survey.base.root)
    sites = [survey.effective_sites.get(name) for name in verdict.presets]
    if (
        survey.frozen
        and survey.frozen.bundle == verdict.bundle
        and all(site and site.is_ours for site in sites)
    ):
        return Review(final, profile, installed=True)
    try:
        return Review(final, profile, plan_install(verdict, survey))
    except SiwcError as error:
        return Review(final, profile, obstacle=error)
