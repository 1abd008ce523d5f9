# For `--runtime docker`. Each testbed file here names its own command.
ARG SPOTDRILL_BASE_IMAGE=python:3.12-slim
FROM ${SPOTDRILL_BASE_IMAGE}
RUN pip install --quiet --no-cache-dir boto3
WORKDIR /app
COPY *.py ./
