"""Judging outputs and an app's dumps, and measuring the noise to allow for."""
