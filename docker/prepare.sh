#!/bin/sh
# Makes what compose.yaml needs: its passwords in .env, and the site's folder. It keeps what is there.
set -eu
cd "$(dirname "$0")"

(umask 022 && mkdir -p site/models && { [ -e site/site.yaml ] || echo 'feeds: {}' >site/site.yaml; })

umask 077
touch .env
for name in VALKEY_PASSWORD MEDIA_VALKEY_PASSWORD MINIO_PASSWORD GRAFANA_PASSWORD; do
    grep -q "^$name=" .env || echo "$name=$(od -An -N20 -tx1 /dev/urandom | tr -d ' \n')" >>.env
done
