# lowsky on one Linux host. In this folder: ./prepare.sh && docker compose up --detach
# The containers use the host's network, and listen only on loopback unless .env says otherwise.
name: lowsky

x-common: &common
  network_mode: host
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-valkey: &valkey
  <<: *common
  image: docker.io/valkey/valkey:9.1-alpine
  user: valkey
  # The password goes by stdin, since the host's users can read a command line.
  entrypoint:
    - sh
    - -c
    - |
      exec valkey-server - --bind 127.0.0.1 --dir /data --save "" "$$@" <<END
      requirepass "$$REDISCLI_AUTH"
      END
    - valkey

services:
  lowsky:
    <<: *common
    image: lowsky
    pull_policy: build
    build: {context: .., dockerfile: docker/Dockerfile, target: services}
    command: [up, --workers, "${WORKERS:-1}"]
    init: true
    environment:
      LOWSKY_GATEWAY_LISTEN: ${API_LISTEN:-127.0.0.1:50051}
      LOWSKY_CONSOLE_LISTEN: ${CONSOLE_LISTEN:-127.0.0.1:8443}
      LOWSKY_ALLOWED_NETWORKS: ${ALLOWED_NETWORKS:-}
      LOWSKY_RETENTION_DAYS: ${RETENTION_DAYS:-30}
      LOWSKY_CONFIG: /srv/lowsky/site.yaml
      LOWSKY_MODELS_DIR: /srv/lowsky/models
      LOWSKY_REDIS_URL: redis://:${VALKEY_PASSWORD:?run ./prepare.sh}@127.0.0.1:16379
      LOWSKY_MEDIA_REDIS_URL: redis://:${MEDIA_VALKEY_PASSWORD:?run ./prepare.sh}@127.0.0.1:16380
      LOWSKY_S3_URL: http://127.0.0.1:19000
      LOWSKY_S3_ACCESS_KEY: lowsky
      LOWSKY_S3_SECRET_KEY: ${MINIO_PASSWORD:?run ./prepare.sh}
    volumes:
      - lowsky:/var/lib/lowsky
      - ./site:/srv/lowsky:ro
    shm_size: ${SHARED_MEMORY:-2gb}
    stop_grace_period: 45s
    healthcheck:
      test: [CMD, lowsky, feeds, list]
      interval: 60s
      start_period: 5m
      start_interval: 5s
    depends_on: [valkey, media-valkey, minio]

  valkey:
    <<: *valkey
    command: --port 16379 --appendonly yes --appendfsync always --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD}
    volumes: ["valkey:/data"]

  media-valkey:
    <<: *valkey
    command: --port 16380 --maxmemory ${MEDIA_MEMORY:?run ./prepare.sh} --maxmemory-policy volatile-lru
    environment:
      REDISCLI_AUTH: ${MEDIA_VALKEY_PASSWORD}
    tmpfs: ["/data:mode=1777"]

  minio:
    <<: *common
    image: docker.io/pgsty/silo:RELEASE.2026-11-12T00-00-00Z  # a maintained fork of MinIO
    command: server --quiet --address 127.0.0.1:19000 /data/objects
    environment:
      HOME: /tmp
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
      MINIO_CALLHOME_ENABLE: "off"
      MINIO_ROOT_USER: lowsky
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD}
    volumes: ["minio:/data"]

  prometheus:
    <<: *common
    image: docker.io/prom/prometheus:v3.16.0
    user: "10001:65534"  # lowsky's user may read the targets and the token, and the image's group may write
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../charts/lowsky/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - lowsky:/var/lib/lowsky:ro
      - prometheus:/prometheus
    depends_on:
      lowsky: {condition: service_healthy, restart: true}

  grafana:
    <<: *common
    image: docker.io/grafana/grafana:13.3.1
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./prepare.sh}
      # Left alone, Grafana calls its makers.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/lowsky.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/lowsky.yaml:ro
      - ../charts/lowsky/files/dashboards:/etc/grafana/lowsky:ro
      - grafana:/var/lib/grafana

volumes: {lowsky: {}, valkey: {}, minio: {}, prometheus: {}, grafana: {}}
