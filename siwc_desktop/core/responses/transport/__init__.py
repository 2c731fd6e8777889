"""Carries one request and its reply, over HTTP or a WebSocket."""
