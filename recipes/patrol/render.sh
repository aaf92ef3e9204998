#!/bin/sh
# Renders the patrol model's pictures. Usage: render.sh DATA OUT [OPTION...]
data=$1 out=$2
shift 2
exec python3 -m lowsky render --out "$out" --pictures 7000 --val 200 \
    --ground "$data/ground" --labelled structure "$data/roofs" --labelled car "$data/cars" \
    --notes "$(dirname "$0")/ground.json" --meshes "$data/meshes" \
    --hold-out garfield --hold-out excavator-zx120 --hold-out truck-tipper "$@"
