"""Signing in, storing and renewing tokens, and signing out."""
