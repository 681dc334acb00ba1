# Each rule keeps the labels `job` and `instance`, so one Prometheus can watch several clusters.
groups:
  - name: rewardq
    rules:
      - alert: RewardqFlowerDown
        expr: up{job="rewardq"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Flower cannot be scraped, so no other rewardq alert can fire.
          remedy: Restart Flower, and check the password that Prometheus gives it. Scoring does not depend on Flower.

      - alert: RewardqRedisDown
        expr: rewardq_redis_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Redis does not answer, so nothing is being scored.
          remedy: Run `rewardq doctor`.

      - alert: RewardqRedisNearlyFull
        expr: rewardq_redis_used_bytes / rewardq_redis_max_bytes > 0.9
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Redis is at {{ $value | humanizePercentage }} of its maxmemory, past which it refuses submissions.
          remedy: Raise maxmemory, or lower REWARDQ_KEEP_MB on the workers.

      - alert: RewardqQueueUnserved
        expr: rewardq_queue_waiting_tasks + rewardq_queue_running_tasks > 0 and rewardq_queue_slots == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.queue }} queue holds work, and no live worker serves it.
          remedy: Start a worker, with `celery -A workers worker`.

      - alert: RewardqQueueSlow
        expr: rewardq_queue_oldest_wait_seconds > 300 and rewardq_queue_slots > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A task has waited {{ $value | humanizeDuration }} in {{ $labels.queue }}; gather gives up at 10m by default.
          remedy: Run `rewardq stuck`. If nothing is stuck, add workers.

      - alert: RewardqTaskStuck
        expr: rewardq_queue_longest_run_seconds > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A task of the {{ $labels.queue }} queue has run for {{ $value | humanizeDuration }}.
          remedy: Run `rewardq stuck`, or terminate it on Flower's Scoring page.

      - alert: RewardqWorkerProblem
        expr: rewardq_workers_with_problems > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Workers report a problem, such as a missing sandbox.
          remedy: Run `rewardq doctor`.

      - alert: RewardqCompletionsUngraded
        expr: >
          (sum without (verdict) (rate(rewardq_verdicts_total{verdict=~"unscored|bad_check"}[10m]))
          - sum without (verdict) (rate(rewardq_regraded_total[10m])))
          / sum without (verdict) (rate(rewardq_verdicts_total[10m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.kind }} completions get no reward."
          remedy: Run `rewardq status`, which lists the recent failures and missed deadlines with their causes.

      - alert: RewardqTimeOutsCommon
        expr: >
          sum without (verdict)
          (rate(rewardq_verdicts_total{verdict="time_limit"}[10m]) + rate(rewardq_regraded_total[10m]))
          / sum without (verdict) (rate(rewardq_verdicts_total[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.kind }} completions run out of time."
          remedy: Run `rewardq replay` on one. Either the limit is too tight, or the model writes endless loops.

      - alert: RewardqProcessesDying
        expr: sum without (cause) (increase(rewardq_rescues_total{cause=~"child_died|worker_died|runner_lost|error"}[10m])) > 20
        labels: {severity: warning}
        annotations:
          summary: More than 20 tasks were rescued from a crash in 10 minutes.
          remedy: Look for out-of-memory kills on the workers that `rewardq status --json` names.
