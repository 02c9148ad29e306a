apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service.yaml
  - workers.yaml
images:
  # The image that you built from service/deploy/Dockerfile and pushed.
  - name: spvtrip
    newName: registry.example.com/spvtrip
    newTag: 0.1.0
