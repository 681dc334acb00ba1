# Redis, workers that scale on queue depth, and Flower. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rewardq
resources:
  - namespace.yaml
  - ../redis
  - redis.yaml
  - worker.yaml
  - flower.yaml
  - autoscaler.yaml # needs KEDA
images:
  - name: rewardq
    newName: registry.example.com/rewardq
    newTag: 0.1.0
replacements:
  # KEDA runs in another namespace, so it needs Flower's full name.
  - source: {kind: Service, name: flower, fieldPath: metadata.namespace}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.*.metadata.url]
        options: {delimiter: ., index: 1}
