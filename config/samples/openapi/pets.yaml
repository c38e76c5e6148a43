apiVersion: v1
kind: ConfigMap
metadata:
  name: pets-api
data:
  openapi.yaml: |
    openapi: 3.1.0
    info: {title: Pets, version: "1"}
    paths:
      /pets/{id}:
        get:
          operationId: getPet
          summary: Look up a pet.
          parameters:
          - {name: id, in: path, required: true, schema: {type: integer}}
---
apiVersion: grantway.dev/v1alpha1
kind: McpServer
metadata:
  name: pets
spec:
  openapi:
    configMapKeyRef: {name: pets-api, key: openapi.yaml}
    baseURL: https://pets.example.com/v1
