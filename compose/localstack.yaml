# The backend. `spotdrill run` starts it from this file, and compose.yaml extends it.
services:
  localstack:
    # 4.14.0 is the last tag that needs no token.
    image: ${SPOTDRILL_LOCALSTACK_IMAGE:-localstack/localstack:4.14.0}
    ports:
      - 127.0.0.1::4566 # any free port, so that two runs do not collide
    environment:
      DISABLE_EVENTS: "1"
      SKIP_SSL_CERT_DOWNLOAD: "1"
      DNS_ADDRESS: "0"
      LS_LOG: warning # or it logs every request
    # Its S3 looks these up as it loads, and waits 10 s where DNS does not answer.
    extra_hosts: ["localhost.localstack.cloud:127.0.0.1", "s3.localhost.localstack.cloud:127.0.0.1"]
    healthcheck:
      test:
        - CMD
        - python3
        - -ISc
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:4566/_localstack/health")
      interval: 3s
      timeout: 10s
      retries: 60
networks:
  default: {}
