"""The route to OpenAI: proxy discovery, certificates, diagnosis and size limits."""
