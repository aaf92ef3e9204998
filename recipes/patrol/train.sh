#!/bin/sh
# Trains the patrol model on the pictures of render.sh. Usage: train.sh RENDERS OUT [OPTION...]
set -e
renders=$1 out=$2
shift 2
python3 -m lowsky train "$renders" --out "$out/trained" --resume --arch patrol-net \
    --backbone timm/mobilenetv4_conv_small --backbone-rate 0.3 --freeze 0.02 --size 224 --no-fit --ground-cm 12.5 \
    --augment mosaic,shift,flip,zoom,light,ace,noise --batch 12 --steps 10500 \
    --credit "Meshes: Public Works Research Institute and Field Robotics Japan (Apache-2.0); RhymOne, Daniel Zhabotinsky and Syed.Irfan (CC BY 4.0); Open Source Robotics Foundation (CC BY 3.0)" \
    --credit "Ground photos: OpenDroneMap's Caliterra and Lewis (CC0); Boruszyn, by Andrew Zaborowski (CC BY 3.0)" \
    --credit "Roofs: HOT's fAIr-models (CC BY 4.0), with labels © OpenStreetMap contributors (ODbL)" \
    --credit "Cars: jekhor/aerial-cars-dataset, with frames by KIT IPF (CC BY 3.0)" \
    --credit "Backbone started from timm's mobilenetv4_conv_small.e2400_r224_in1k (Apache-2.0), trained on ImageNet-1k by Ross Wightman" \
    "$@"
python3 -m lowsky export "$out/trained" --out "$out/patrol" --drop car --half --threshold 0.3
