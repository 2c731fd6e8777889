"""The one route to OpenAI: proxies, trust, connection pooling and bounded bodies."""
