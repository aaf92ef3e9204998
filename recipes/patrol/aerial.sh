#!/bin/sh
# Trains aerial-yolov2 as published: on roofs and cars first, then on the renders, frozen at the start.
# Usage: aerial.sh DATA RENDERS OUT [OPTION...]      (--ace is the option to compare)
set -e
data=$1 renders=$2 out=$3
shift 3
python3 -m lowsky train "$data/roofs" "$data/cars" --out "$out/first" --arch aerial-yolov2 \
    --size 224 --no-fit --batch 8 --steps 200 --hold-out 0 "$@"
python3 -m lowsky train "$renders" --out "$out/trained" --from "$out/first" --freeze 0.1 \
    --size 224 --ground-cm 12.5 --batch 8 --steps 1200 "$@"
python3 -m lowsky export "$out/trained" --out "$out/$(basename "$out")" --drop car --half
