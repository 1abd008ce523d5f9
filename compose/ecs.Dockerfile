# The `ecs` service under a plain `docker compose up`: spotdrill itself. The context is the top of a checkout.
ARG SPOTDRILL_BASE_IMAGE=python:3.12-slim
FROM ${SPOTDRILL_BASE_IMAGE}
WORKDIR /src
# The libraries get a layer of their own, so that a change to spotdrill rebuilds in seconds.
COPY pyproject.toml requirements.lock ./
RUN python3 -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
    > requirements.txt && pip install --quiet --no-cache-dir --requirement requirements.txt --constraint requirements.lock
COPY . .
RUN pip install --quiet --no-cache-dir --no-deps .
WORKDIR /testbed
ENTRYPOINT ["spotdrill"]
