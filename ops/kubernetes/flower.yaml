apiVersion: v1
kind: Service
metadata:
  name: flower
spec:
  selector: {app: flower}
  ports:
    - {name: http, port: 5555}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flower
spec:
  replicas: 1
  selector:
    matchLabels: {app: flower}
  template:
    metadata:
      labels: {app: flower}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set FLOWER_PORT to a URL, which Flower reads as its port
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: flower
          image: rewardq
          args: [celery, -A, workers, flower]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: rewardq, key: REDIS_PASSWORD}
            - name: REWARDQ_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379/0
            - {name: FLOWER_ADDRESS, value: 0.0.0.0}
            - name: FLOWER_PASSWORD
              valueFrom:
                secretKeyRef: {name: rewardq, key: FLOWER_PASSWORD}
          ports:
            - {name: http, containerPort: 5555}
          readinessProbe: &answering
            httpGet: {path: /healthcheck, port: http}
            timeoutSeconds: 5
          livenessProbe:
            <<: *answering
            failureThreshold: 12
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
