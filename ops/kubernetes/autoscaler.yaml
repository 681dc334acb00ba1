# KEDA reads the queues' depth from Flower, with no Prometheus between them. Its Redis scaler would not do: the lists
# `math` and `code` hold only the next few messages, however much is waiting.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 1
  maxReplicaCount: 32
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          # The queue is empty while the model generates. Keep the workers for longer than a training step.
          stabilizationWindowSeconds: 900
  triggers:
    - type: metrics-api
      authenticationRef: {name: flower}
      metadata:
        url: http://flower.rewardq.svc:5555/metrics
        authMode: basic
        format: prometheus
        valueLocation: rewardq_queue_waiting_tasks{queue="code"}
        targetValue: "64" # for each worker; a task is one completion
    - type: metrics-api
      authenticationRef: {name: flower}
      metadata:
        url: http://flower.rewardq.svc:5555/metrics
        authMode: basic
        format: prometheus
        valueLocation: rewardq_queue_waiting_tasks{queue="math"}
        targetValue: "128" # a task is up to 256 completions
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: flower
spec:
  secretTargetRef:
    - {parameter: username, name: flower-user, key: name}
    - {parameter: password, name: rewardq, key: FLOWER_PASSWORD}
---
# Not a secret, but kept as one: KEDA reads a login from Secrets.
apiVersion: v1
kind: Secret
metadata:
  name: flower-user
stringData:
  name: rewardq
