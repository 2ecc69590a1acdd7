# The classes of devices.txt.
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: number},
  spec: {selectors: [{cel: {expression: device.driver == "number.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: selector},
  spec: {selectors: [{cel: {expression: device.driver == "selector.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: failing},
  spec: {selectors: [{cel: {expression: device.driver == "failing.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: absent},
  spec: {selectors: [{cel: {expression: device.driver == "absent.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: whole},
  spec: {selectors: [{cel: {expression: device.driver == "whole.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: alternatives},
  spec: {selectors: [{cel: {expression: device.driver == "alternatives.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: constraint},
  spec: {selectors: [{cel: {expression: device.driver == "constraint.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: shared},
  spec: {selectors: [{cel: {expression: device.driver == "shared.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: allocated},
  spec: {selectors: [{cel: {expression: device.driver == "allocated.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: fabric},
  spec: {selectors: [{cel: {expression: device.driver == "fabric.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: incomplete},
  spec: {selectors: [{cel: {expression: device.driver == "incomplete.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: extended},
  spec: {extendedResourceName: example.com/extended, selectors: [{cel: {expression: device.driver == "extended.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: implicit},
  spec: {selectors: [{cel: {expression: device.driver == "implicit.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: tainted},
  spec: {selectors: [{cel: {expression: device.driver == "tainted.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: ruled},
  spec: {selectors: [{cel: {expression: device.driver == "ruled.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: consumable},
  spec: {selectors: [{cel: {expression: device.driver == "consumable.example.com"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: partitions},
  spec: {selectors: [{cel: {expression: device.driver == "partitions.example.com"}}]}}
