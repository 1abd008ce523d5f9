ARG SPOTDRILL_BASE_IMAGE=python:3.12-slim
FROM ${SPOTDRILL_BASE_IMAGE}
WORKDIR /app
COPY requirements.txt ./
RUN pip install --quiet --no-cache-dir --requirement requirements.txt
COPY *.py ./
USER 65534
# The list form, so that Python is PID 1 and gets the signal.
CMD ["python3", "worker.py"]
