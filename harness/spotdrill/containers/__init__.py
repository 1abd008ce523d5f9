"""What the Docker runtime and the LocalStack backend share: the engine, images, Compose and the relay."""
