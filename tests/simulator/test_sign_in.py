import jwt
import pytest

from siwc_desktop.simulator import Simulator, Tamper, approve, deny


def verified_identity(client):
    token = client.tokens["id_token"]
    discovery = client.http.get("/.well-known/openid-configuration").json()
    keys = jwt.PyJWKSet.from_dict(client.http.get(discovery["jwks_uri"]).json())
    key = keys[jwt.get_unverified_header(token)["kid"]]
    return jwt.decode(token, key, ["RS256"], audience=client.client_id, issuer=client.sim.url)


def test_tokens_are_signed_and_too_big_for_windows_credential_manager(user):
    claims = verified_identity(user)
    assert (claims["email"], claims["nonce"]) == ("personal@example.com", "the-nonce")
    assert 2000 < len(user.tokens["access_token"]) < 2300
    assert len(user.tokens["id_token"]) > 1000
    assert user.tokens["refresh_token"].startswith("rt.1.")
    assert user.tokens["earliest_refresh_at"] - claims["iat"] in (3239, 3240)


@pytest.mark.parametrize(
    "change",
    [
        {"agent_name_hint": None},
        {"ext_agent_host_id": None},
        {"ext_agent_host_id": "my-laptop"},
        {"redirect_uri": "http://localhost:1455/auth/callback"},
        {"resource": "http://127.0.0.1/v1"},
        {"scope": "openid"},
        {"nonce": None},
        {"code_challenge_method": "plain"},
        {"force_reconsent": "true"},
        {"prompt": "consent"},
        {"client_id": "oaiapp_unknown"},
    ],
    ids=str,
)
def test_a_bad_registration_stays_on_an_error_page(client, change):
    page = approve(client.authorize_url(**change))
    assert page.status == 400
    assert next(iter(change)) in page.text


def test_a_client_id_is_tied_to_its_host_and_account(user):
    assert approve(user.authorize_url(agent_name_hint="Again")).status == 400
    assert approve(user.authorize_url(ext_agent_host_id="did:key:other")).status == 400
    assert "invalid_client" in approve(user.authorize_url(), "workspace").text
    assert set(user.consent()) == {"code", "state"}
    assert len(user.sim.registrations) == 1


def test_the_browser_follows_the_redirect_to_the_app(client):
    with Simulator() as app:
        url = client.authorize_url(redirect_uri=f"{app.url}/auth/callback")
        assert approve(url).url.startswith(f"{app.url}/auth/callback?code=")
        deny(url)
        allowed, denied = (record.query for record in app.requests())
    assert allowed["client_id"] == client.sim.registrations[0].client_id
    assert denied == {"error": "access_denied", "state": "the-state"}


def test_the_app_name_is_shown_as_text(client):
    assert "Sign in to Test &lt;app&gt;" in client.http.get(client.authorize_url()).text


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_verifier": "w" * 43}, "invalid_grant"),
        ({"redirect_uri": "http://127.0.0.1:1456/auth/callback"}, "invalid_grant"),
        ({"client_id": "dynamic_agent_client"}, "invalid_client"),
        ({"resource": None}, "invalid_request"),
    ],
)
def test_the_exchange_checks_its_form(client, change, error):
    assert client.exchange(client.consent()["code"], **change).json()["error"] == error


def test_a_code_works_once(client):
    code = client.consent()["code"]
    assert [client.exchange(code).status_code for _ in range(2)] == [200, 400]


def test_ineligible_accounts(client):
    assert "3p_delegated_access_policy_denied" in approve(client.authorize_url(), "managed").text
    assert client.sign_in("free").json() == {"error": "invalid_grant"}


def test_a_withheld_plan_needs_consent_again(client):
    client.sign_in(decision="identity")
    assert client.models().json()["error"]["code"] == "chatpass_v2_scope_not_authorized"
    assert "tokens.use" not in client.sign_in().json()["scope"]
    assert "tokens.use" in client.sign_in(prompt="consent").json()["scope"]
    assert client.models().status_code == 200


def test_refresh_tokens_are_single_use(user):
    spent = user.tokens["refresh_token"]
    assert user.refresh(scope="openid").status_code == 400
    assert user.refresh().json()["refresh_token"] != spent
    assert user.refresh(refresh_token=spent).json()["error"]["code"] == "refresh_token_reused"


def test_expiry_and_invalidation(user):
    user.sim.expire_access_tokens()
    assert user.models().json()["error"]["code"] == "token_expired"
    user.refresh()
    user.sim.invalidate_grants()
    assert user.refresh().json()["error_reason"] == "refresh_token_invalidated"
    assert user.models().status_code == 200


def test_only_the_current_refresh_token_revokes(user):
    spent = user.tokens["refresh_token"]
    user.refresh()
    assert (user.revoke(spent).status_code, user.models().status_code) == (200, 200)
    assert user.revoke(user.tokens["refresh_token"]).content == b""
    assert user.models().json()["error"]["code"] == "token_revoked"


@pytest.mark.parametrize(
    ("how", "failure"),
    [
        (Tamper.FORGED_SIGNATURE, jwt.InvalidSignatureError),
        (Tamper.UNKNOWN_KID, KeyError),
        (Tamper.ALG_NONE, jwt.InvalidAlgorithmError),
        (Tamper.EXPIRED, jwt.ExpiredSignatureError),
        (Tamper.FUTURE_IAT, jwt.ImmatureSignatureError),
        (Tamper.WRONG_AUDIENCE, jwt.InvalidAudienceError),
        (Tamper.WRONG_ISSUER, jwt.InvalidIssuerError),
    ],
)
def test_a_tampered_id_token_fails_for_that_reason_once(client, how, failure):
    client.sim.tamper_id_token(how)
    client.sign_in()
    with pytest.raises(failure):
        verified_identity(client)
    client.refresh()
    assert verified_identity(client)["sub"] == "user-personal"


def test_claims_can_be_replaced_and_removed(client):
    client.sim.tamper_id_token({"email": None, "sub": "other"})
    client.sign_in()
    claims = verified_identity(client)
    assert ("email" in claims, claims["sub"]) == (False, "other")
