# docs/install.md shows the .env file that this needs. Any other KQ_ setting goes in settings.env.
name: karmada-queues

x-process: &process
  image: karmada-queues:local
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  env_file: [{path: settings.env, required: false}]

x-common: &common
  KQ_DATA_DIR: /tmp/data
  KUBECONFIG: /run/secrets/kubeconfig

x-storage: &storage
  <<: *common
  KQ_DATABASE_URL: postgresql://queues:${POSTGRES_PASSWORD:?set it in .env to the output of openssl rand -hex 32}@postgres:5432/queues
  KQ_BROKER_URL: redis://valkey:6379/0
  KQ_SECRET_KEY: ${KQ_SECRET_KEY:?set it in .env to the output of openssl rand -hex 32}

x-after-migration: &after-migration
  migrate: {condition: service_completed_successfully}
  valkey: {condition: service_healthy}

x-check: &check
  interval: 10s
  timeout: 5s
  start_period: 60s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: queues
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host=127.0.0.1, --username=queues]

  valkey:
    image: valkey/valkey:8
    restart: unless-stopped
    # Every task is periodic, so there is nothing worth saving.
    command: [valkey-server, --save, ""]
    healthcheck:
      <<: *check
      test: [CMD, valkey-cli, ping]

  migrate:
    <<: *process
    build: .
    pull_policy: build
    restart: "no"
    command: [migrate]
    environment: *storage
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *process
    command: [run, web, --host=0.0.0.0, --port=8000]
    environment: *storage
    secrets: [kubeconfig]
    ports: ["${WEB_ADDRESS:-127.0.0.1:8000}:8000"]
    depends_on: *after-migration
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]

  gate:
    <<: *process
    command: [run, gate, --host=0.0.0.0, --port=8443]
    environment:
      <<: *common
      KQ_GATE_CA_SEED: ${KQ_GATE_CA_SEED:?set it in .env to the output of openssl rand -hex 32}
      KQ_GATE_HOSTS: ${KQ_GATE_HOSTS:?set it in .env to the name by which Karmada reaches this machine}
    # For `docker compose exec gate karmada-queues install`.
    secrets: [kubeconfig]
    ports: ["${GATE_ADDRESS:-8443}:8443"]
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - >-
          import ssl, urllib.request as r;
          r.urlopen('https://127.0.0.1:8443/readyz', context=ssl._create_unverified_context())

  worker:
    <<: *process
    command: [run, worker, --port=8001]
    environment: *storage
    secrets: [kubeconfig]
    deploy: {replicas: 2}
    depends_on: *after-migration
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8001/healthz')"]

  beat:
    <<: *process
    command: [run, beat, --port=8002]
    environment: *storage
    depends_on: *after-migration
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8002/healthz')"]

secrets:
  kubeconfig:
    file: ${KARMADA_KUBECONFIG:?set it in .env to the path of a kubeconfig for Karmada}

volumes:
  database:
