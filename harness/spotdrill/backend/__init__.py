"""The AWS emulator behind the gateway."""
