apiVersion: v2
name: roost
description: Moves a pod only when its replacement will land somewhere better
type: application
version: 0.2.0
appVersion: "0.2.0"
