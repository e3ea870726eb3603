# docs/deploying.md says how to use this. Its settings come from .env.
name: mendery

x-mendery: &mendery
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 90s
  env_file: .env
  environment:
    MENDERY_DATABASE_URL: postgresql://mendery:${POSTGRES_PASSWORD:?Set it in .env}@database/mendery
    MENDERY_BROKER_URL: redis://broker
  volumes:
    - home:/data
    - backups:/backups
  depends_on:
    database: { condition: service_healthy }
    broker: { condition: service_started }

services:
  web:
    <<: *mendery
    command: web --host 0.0.0.0
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 60s

  worker:
    <<: *mendery
    command: worker --workers 2
    cpu_shares: 128 # Of the usual 1024, so that people's requests go ahead of a backlog.

  scheduler:
    <<: *mendery
    command: scheduler
    cpu_shares: 128

  proxy:
    image: caddy:2
    restart: unless-stopped
    command: caddy reverse-proxy --from ${MENDERY_URL:?Set it in .env} --to web:8000
    ports: ["80:80", "443:443"]
    volumes:
      - certificates:/data

  database:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: mendery
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mendery]
      interval: 5s
      retries: 24
    volumes:
      - database:/var/lib/postgresql/data

  broker:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # Messages are only hints, so none need be kept.

volumes:
  backups:
  certificates:
  database:
  home:
