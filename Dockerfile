FROM python:3.13-slim-trixie

# For `mendery backup`. It must be no older than the server in compose.yaml.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends postgresql-client-17 \
 && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src \
 && useradd --system mendery \
 && install --directory --owner mendery /data /backups

USER mendery
WORKDIR /data
ENV MENDERY_HOME=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["mendery"]
CMD ["start", "--host", "0.0.0.0"]
