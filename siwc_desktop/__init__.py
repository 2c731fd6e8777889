"""Use a ChatGPT plan in DeepSeek Harness, through Sign in with ChatGPT."""

__version__ = "0.1.0"
