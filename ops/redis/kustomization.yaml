# For ops/kubernetes: Kustomize reads files from outside a folder only through another kustomization.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: redis
    files: [redis.conf, in-container.sh]
