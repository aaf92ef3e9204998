#!/bin/sh
# Trains the sky model, without the places that choose its weights and calibrate it. Usage: train.sh DATA OUT [OPTION...]
set -e
data=$1 out=$2
shift 2

# Whole places, since clips of one place look alike. Each line is a series, its first clip and its last.
mkdir -p "$out/fold/train" "$out/fold/val"
cp "$data"/sky-video/train/* "$out/fold/train"
while read -r series first last; do
    for clip in $(seq -f "${series}_%03g" "$first" "$last"); do
        [ ! -e "$out/fold/train/$clip.mp4" ] || mv "$out/fold/train/$clip".* "$out/fold/val"
    done
done <<HELD_OUT
IR_AIRPLANE 1 9
IR_AIRPLANE 35 39
IR_BIRD 14 25
IR_DRONE 1 55
IR_HELICOPTER 3 5
IR_HELICOPTER 29 43
V_AIRPLANE 5 15
V_BIRD 6 15
V_DRONE 1 25
V_DRONE 40 40
V_HELICOPTER 1 17
HELD_OUT

python3 -m lowsky train "$out/fold" "$data/drone-stills" --out "$out/sky" --resume \
    --credit "Drone detection dataset (CC0), filmed and labelled by Svanström, Englund and Alonso-Fernandez, Halmstad University" \
    --credit "Some of its airplane and helicopter clips are from the YouTube channel SK678387" \
    --credit 'Drone pictures from the Roboflow Universe data set "Drone,Birds" (CC BY 4.0), by way of klintan/natsec-hackathon' \
    "$@"
