rule_files: [../../../docs/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'treadlight_cycle_deadline_missed{job="news", instance="a"}', values: 0x29 1x10 }
      - { series: 'treadlight_cycle_deadline_missed{job="news", instance="b"}', values: 0x29 1x10 }
      - { series: 'treadlight_cycle_deadline_timestamp_seconds{job="news"}', values: 1800x30 }
      - { series: 'treadlight_queue_depth{job="news"}', values: 5000x30 }
      - { series: 'treadlight_request_rate{job="news"}', values: 1x30 }
      - { series: 'treadlight_cycle_deadline_timestamp_seconds{job="no-deadline"}', values: 0x30 }
      - { series: 'treadlight_queue_depth{job="no-deadline"}', values: 5000x30 }
      - { series: 'treadlight_request_rate{job="no-deadline"}', values: 1x30 }
    alert_rule_test:
      - { eval_time: 20m, alertname: CycleMissedDeadline, exp_alerts: [] }
      - eval_time: 20m
        alertname: CycleBehindSchedule
        exp_alerts:
          - exp_labels: { job: news, severity: warning }
            exp_annotations: { summary: "At this rate the queue will outlast the cycle's deadline." }
      - eval_time: 31m
        alertname: CycleMissedDeadline
        exp_alerts:
          - exp_labels: { job: news, severity: critical }
            exp_annotations: { summary: A cycle did not finish by its deadline. }
