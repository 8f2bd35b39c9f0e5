"""Kotlin and Swift that repeat a task in an app. The shared code is in kotlin/ and swift/."""
