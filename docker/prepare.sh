#!/bin/sh
# Makes what compose.yaml needs: passwords and a memory limit in .env, and the site's folder. It keeps what is there.
set -eu
cd "$(dirname "$0")"

(umask 022 && mkdir -p site/models && { [ -e site/site.yaml ] || echo 'feeds: {}' >site/site.yaml; })

umask 077
touch .env
for name in VALKEY_PASSWORD MEDIA_VALKEY_PASSWORD MINIO_PASSWORD GRAFANA_PASSWORD; do
    grep -q "^$name=" .env || echo "$name=$(od -An -N20 -tx1 /dev/urandom | tr -d ' \n')" >>.env
done
grep -q '^MEDIA_MEMORY=' .env || awk '/^MemTotal:/ {print "MEDIA_MEMORY=" int($2 / 2048) "mb"}' /proc/meminfo >>.env
