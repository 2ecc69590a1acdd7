apiVersion: v2
name: muster
description: A Kubernetes controller for batch work that counts every pod exactly once and starts gangs whole
type: application
# A release sets both versions.
version: 0.0.0
appVersion: devel
kubeVersion: ">=1.34.0-0"
keywords: [batch, gang-scheduling, queues]
