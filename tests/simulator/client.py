"""A minimal client written from the protocol alone, so these tests do not depend on the core."""

import base64
import hashlib
import json
from urllib.parse import parse_qsl, urlencode, urlsplit

from siwc_desktop.simulator.consent import callback_url

RESOURCE = "https://api.openai.com/v1"
REDIRECT = "http://127.0.0.1:1455/auth/callback"
VERIFIER = "v" * 43
MODEL = "sample-2.1-orion"
USER = {"role": "user", "content": [{"type": "input_text", "text": "Hello there, simulator"}]}
TOOLS = [
    {
        "type": "namespace",
        "name": "dsh",
        "description": "Tools",
        "tools": [{"type": "function", "name": "read", "parameters": {"type": "object", "properties": {}}}],
    }
]


def present(fields):
    return {name: value for name, value in fields.items() if value is not None}


def events(response):
    assert response.status_code == 200, response.text
    *frames, rest = response.text.split("\n\n")
    assert rest == ""
    return [json.loads(frame.partition("\ndata: ")[2]) for frame in frames]


def items(response):
    return [each["item"] for each in events(response) if each["type"].endswith("output_item.done")]


class Client:
    def __init__(self, sim, http):
        self.sim = sim
        self.http = http
        self.client_id = None
        self.tokens = {}

    def authorize_url(self, **changes):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest())
        query = {
            "client_id": self.client_id or "dynamic_agent_client",
            "agent_name_hint": None if self.client_id else "Test <app>",
            "ext_agent_host_id": "urn:uuid:0b0c7d0e-6f4b-4c53-9a57-3f1f6f2f8f10",
            "scope": "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct",
            "resource": RESOURCE,
            "response_type": "code",
            "redirect_uri": REDIRECT,
            "state": "the-state",
            "nonce": "the-nonce",
            "code_challenge_method": "S256",
            "code_challenge": challenge.decode().rstrip("="),
        }
        return f"{self.sim.url}/api/accounts/authorize?{urlencode(present(query | changes))}"

    def consent(self, account=None, decision="allow", **changes):
        url = callback_url(self.authorize_url(**changes), account, decision)
        query = dict(parse_qsl(urlsplit(url).query))
        self.client_id = query.get("client_id", self.client_id)
        return query

    def _token(self, **form):
        form = {"client_id": self.client_id, "resource": RESOURCE} | form
        response = self.http.post("/api/accounts/oauth/token", data=present(form))
        if response.status_code == 200:
            self.tokens = response.json()
        return response

    def exchange(self, code, **changes):
        form = {"code": code, "code_verifier": VERIFIER, "redirect_uri": REDIRECT} | changes
        return self._token(grant_type="authorization_code", **form)

    def sign_in(self, account=None, decision="allow", **changes):
        return self.exchange(self.consent(account, decision, **changes)["code"])

    def refresh(self, **changes):
        form = {"refresh_token": self.tokens["refresh_token"]} | changes
        return self._token(grant_type="refresh_token", **form)

    def revoke(self, token):
        form = {"token": token, "token_type_hint": "refresh_token", "client_id": self.client_id}
        return self.http.post("/api/accounts/oauth/revoke", data=form)

    @property
    def bearer(self):
        return {"Authorization": f"Bearer {self.tokens['access_token']}"}

    def models(self, **query):
        return self.http.get("/v1/models", params=query, headers=self.bearer)

    def respond(self, headers=None, stream_reply=False, **changes):
        body = {"model": MODEL, "store": False, "stream": True, "input": [USER]} | changes
        request = self.http.build_request(
            "POST", "/v1/responses", json=present(body), headers=self.bearer | (headers or {})
        )
        return self.http.send(request, stream=stream_reply)
