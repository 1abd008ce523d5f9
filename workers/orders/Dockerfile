# For `--runtime docker`.
ARG SPOTDRILL_BASE_IMAGE=python:3.12-slim
FROM ${SPOTDRILL_BASE_IMAGE}
WORKDIR /app
COPY requirements.txt ./
RUN pip install --quiet --no-cache-dir -r requirements.txt
COPY *.py ./
CMD ["python3", "worker.py"]
