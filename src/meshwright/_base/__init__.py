"""Helpers that know nothing of TPUs."""
