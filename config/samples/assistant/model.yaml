# Choose your model here. Until its key is there, all that needs no model is served:
#   kubectl -n assistant create secret generic model-key --from-file=key=PATH
#   kubectl -n assistant label secret model-key grantway.dev/allow=true
apiVersion: grantway.dev/v1alpha1
kind: ModelProfile
metadata:
  name: default
spec:
  provider: OpenAI # or Anthropic; for a compatible server, add its baseURL
  model: gpt-5.4-mini
  apiKey:
    secretKeyRef: {name: model-key, key: key}
  cost: 5 # for each round of a run
