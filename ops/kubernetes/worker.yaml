apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  # No `replicas`: the autoscaler owns that number.
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      terminationGracePeriodSeconds: 35 # REWARDQ_DRAIN, and time to hand back what is left
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: rewardq
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: rewardq, key: REDIS_PASSWORD}
            - name: REWARDQ_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379/0
            - name: REWARDQ_JUDGE_URL
              valueFrom:
                secretKeyRef: {name: rewardq, key: REWARDQ_JUDGE_URL, optional: true}
            - name: REWARDQ_JUDGE_MODEL
              valueFrom:
                secretKeyRef: {name: rewardq, key: REWARDQ_JUDGE_MODEL, optional: true}
            - name: REWARDQ_JUDGE_KEY
              valueFrom:
                secretKeyRef: {name: rewardq, key: REWARDQ_JUDGE_KEY, optional: true}
            - name: REWARDQ_JUDGE_CONCURRENCY
              valueFrom:
                secretKeyRef: {name: rewardq, key: REWARDQ_JUDGE_CONCURRENCY, optional: true}
            - name: REWARDQ_JUDGE_OPTIONS
              valueFrom:
                secretKeyRef: {name: rewardq, key: REWARDQ_JUDGE_OPTIONS, optional: true}
            # For SQL checks, mount a volume of databases below, and name its path in the Secret.
            - name: REWARDQ_SQL_DATABASES
              valueFrom:
                secretKeyRef: {name: rewardq, key: REWARDQ_SQL_DATABASES, optional: true}
          readinessProbe: &beating
            exec:
              command: [sh, -c, 'rewardq status --require-worker "$(hostname)"']
            periodSeconds: 30
            timeoutSeconds: 20
          livenessProbe:
            <<: *beating
            failureThreshold: 10 # it also fails while Redis is away, which a worker rides out
          resources:
            # The CPU limit sets the number of slots. Each may need 1.5 GiB for its pool child, 1 GiB for a solution
            # and 1.25 GiB for its tests. An OOM kill would end the whole container; see docs/deployment.md.
            requests: {cpu: "4", memory: 16Gi}
            limits: {cpu: "4", memory: 16Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
