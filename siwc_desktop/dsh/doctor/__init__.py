"""Diagnosis: separate checks that run at once, spend no quota and rotate no token."""
