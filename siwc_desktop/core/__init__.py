"""The provider that every front end drives: asyncio, no Qt."""
