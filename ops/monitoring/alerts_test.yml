# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: an outage alerts only once it lasts
    interval: 1m
    input_series:
      - {series: 'up{job="rewardq"}', values: 1 0 1 1 0x5}
      - {series: 'rewardq_redis_up', values: 1 0 1 1 0x5}
    promql_expr_test:
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="RewardqFlowerDown"}', value: 1}
          - {labels: '{alertname="RewardqRedisDown"}', value: 1}

  - name: a Redis with no limit is never full
    interval: 1m
    input_series:
      - {series: 'rewardq_redis_used_bytes{instance="a"}', values: 95x5}
      - {series: 'rewardq_redis_max_bytes{instance="a"}', values: 100x5}
      - {series: 'rewardq_redis_used_bytes{instance="b"}', values: 95x5}
      - {series: 'rewardq_redis_max_bytes{instance="b"}', values: Inf Inf Inf Inf Inf Inf}
    promql_expr_test:
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="RewardqRedisNearlyFull"}', value: 1}

  - name: a queue with no worker alerts only if it holds work
    interval: 1m
    input_series:
      - {series: 'rewardq_queue_waiting_tasks{queue="code"}', values: 7x10}
      - {series: 'rewardq_queue_running_tasks{queue="code"}', values: 0x10}
      - {series: 'rewardq_queue_slots{queue="code"}', values: 0x10}
      - {series: 'rewardq_queue_oldest_wait_seconds{queue="code"}', values: 0+60x10}
      - {series: 'rewardq_queue_waiting_tasks{queue="math"}', values: 0x10}
      - {series: 'rewardq_queue_running_tasks{queue="math"}', values: 0x10}
      - {series: 'rewardq_queue_slots{queue="math"}', values: 0x10}
    promql_expr_test:
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RewardqQueueUnserved", queue="code"}', value: 1}

  - name: a task that hangs holds up its queue
    interval: 1m
    input_series:
      - {series: 'rewardq_queue_slots{queue="code"}', values: 1x10}
      - {series: 'rewardq_queue_oldest_wait_seconds{queue="code"}', values: 0+60x10}
      - {series: 'rewardq_queue_longest_run_seconds{queue="code"}', values: 0+60x10}
    promql_expr_test:
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="RewardqQueueSlow", queue="code"}', value: 1}
          - {labels: '{alertname="RewardqTaskStuck", queue="code"}', value: 1}

  - name: a worker has a problem
    interval: 1m
    input_series:
      - {series: 'rewardq_workers_with_problems', values: 0 0 1x5}
    promql_expr_test:
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="RewardqWorkerProblem"}', value: 1}

  - name: many right answers in one kind do not hide the failures of another
    interval: 1m
    input_series:
      - {series: 'rewardq_verdicts_total{kind="math", verdict="correct"}', values: 0+90000x20}
      - {series: 'rewardq_verdicts_total{kind="math", verdict="unscored"}', values: 0+1x20}
      - {series: 'rewardq_verdicts_total{kind="choice", verdict="unscored"}', values: 0x20}
      - {series: 'rewardq_verdicts_total{kind="stdio", verdict="correct"}', values: 0+60x20}
      - {series: 'rewardq_verdicts_total{kind="stdio", verdict="unscored"}', values: 0+5x20}
      - {series: 'rewardq_verdicts_total{kind="stdio", verdict="time_limit"}', values: 0+35x20}
      - {series: 'rewardq_regraded_total{kind="math", verdict="correct"}', values: 0x20}
      - {series: 'rewardq_regraded_total{kind="stdio", verdict="time_limit"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RewardqCompletionsUngraded", kind="stdio"}', value: 1}
          - {labels: '{alertname="RewardqTimeOutsCommon", kind="stdio"}', value: 1}

  - name: a missed deadline alerts, unless a later call gets the results
    interval: 1m
    input_series:
      - {series: 'rewardq_verdicts_total{kind="math", verdict="correct"}', values: 0+60x20}
      - {series: 'rewardq_verdicts_total{kind="math", verdict="unscored"}', values: 0+40x20}
      - {series: 'rewardq_regraded_total{kind="math", verdict="correct"}', values: 0x20}
      - {series: 'rewardq_verdicts_total{kind="stdio", verdict="unscored"}', values: 0+100x20}
      - {series: 'rewardq_verdicts_total{kind="stdio", verdict="time_limit"}', values: 0x20}
      - {series: 'rewardq_regraded_total{kind="stdio", verdict="correct"}', values: 0+70x20}
      - {series: 'rewardq_regraded_total{kind="stdio", verdict="time_limit"}', values: 0+30x20}
    promql_expr_test:
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RewardqCompletionsUngraded", kind="math"}', value: 1}
          - {labels: '{alertname="RewardqTimeOutsCommon", kind="stdio"}', value: 1}

  - name: crashes alert, and a planned shutdown does not
    interval: 1m
    input_series:
      - {series: 'rewardq_rescues_total{cause="handed_back"}', values: 0+100x20}
      - {series: 'rewardq_rescues_total{cause="child_died"}', values: 0x10 5+5x9}
    promql_expr_test:
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname, queue, kind) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RewardqProcessesDying"}', value: 1}
