# All of Muster. An overlay must set the image; docs/operating.md shows one.
resources: [crds, controller, handover]
