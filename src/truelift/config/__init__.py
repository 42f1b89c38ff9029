"""TOML configs, in Jetstream's language, resolved into a plan."""
