# For `--runtime docker`.
ARG SPOTDRILL_BASE_IMAGE=python:3.12-slim
FROM ${SPOTDRILL_BASE_IMAGE}
RUN pip install --quiet --no-cache-dir boto3
WORKDIR /app
COPY worker.py ./
CMD ["python3", "worker.py"]
