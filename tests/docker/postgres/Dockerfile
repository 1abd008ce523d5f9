# Debian's PostgreSQL, with the official image's data folder and port.
ARG SPOTDRILL_BASE_IMAGE=python:3.12-slim
FROM ${SPOTDRILL_BASE_IMAGE}
RUN apt-get -qq update && apt-get -qq install --no-install-recommends postgresql >/dev/null \
    && ln -s /usr/lib/postgresql/*/bin/initdb /usr/lib/postgresql/*/bin/postgres /usr/local/bin/ \
    && install -d -o postgres -m 700 /var/lib/postgresql/data
ENV PGDATA=/var/lib/postgresql/data
USER postgres
RUN initdb --auth=trust --no-sync >/dev/null && echo 'host all all all trust' >> $PGDATA/pg_hba.conf \
    && echo "listen_addresses = '*'" >> $PGDATA/postgresql.conf \
    && echo 'create table results (id text)' | postgres --single postgres
VOLUME /var/lib/postgresql/data
EXPOSE 5432
CMD ["postgres", "-c", "fsync=off"]
