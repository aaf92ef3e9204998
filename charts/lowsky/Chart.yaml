apiVersion: v2
name: lowsky
description: Finds drones in the sky and machines by pipelines, places them on the map, alerts and keeps the evidence.
type: application
version: 0.1.0
appVersion: 0.1.0.dev0
kubeVersion: ">=1.30.0-0"
