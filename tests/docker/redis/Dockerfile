# Debian's Redis, with the official image's port.
ARG SPOTDRILL_BASE_IMAGE=python:3.12-slim
FROM ${SPOTDRILL_BASE_IMAGE}
RUN apt-get -qq update && apt-get -qq install --no-install-recommends redis-server >/dev/null
EXPOSE 6379
CMD ["redis-server", "--protected-mode", "no"]
