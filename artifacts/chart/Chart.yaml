apiVersion: v2
name: mcdns
description: DNS for services that run in several Kubernetes clusters
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
