# Gateways run the operator's image, so any `images` entry, an overlay's too, also sets GATEWAY_IMAGE.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
