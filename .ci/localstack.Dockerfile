# LocalStack itself, from PyPI. It serves SQS and S3; DynamoDB would need a download at run time.
ARG SPOTDRILL_BASE_IMAGE
FROM ${SPOTDRILL_BASE_IMAGE}
COPY localstack.lock /
RUN pip install --quiet --no-cache-dir --no-deps --requirement /localstack.lock
# The official image's entry point would see to these. Without the first two, it looks for Docker as it starts.
ENV DOCKER_CMD=false DOCKER_BRIDGE_IP=127.0.0.1 GATEWAY_LISTEN=0.0.0.0:4566 AWS_EC2_METADATA_DISABLED=true
CMD ["python", "-m", "localstack.runtime.main"]
