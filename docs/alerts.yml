# Example Prometheus alert rules. Give each crawl a scrape job of its own, and fit the limits to it.
# Every process reports the same figures from the store, so those are read with max.
groups:
  - name: treadlight
    rules:
      - alert: CycleMissedDeadline
        expr: max by (job) (treadlight_cycle_deadline_missed) == 1
        labels: { severity: critical }
        annotations:
          summary: A cycle did not finish by its deadline.
      - alert: CycleBehindSchedule
        expr: >
          max by (job) (treadlight_queue_depth) / max by (job) (avg_over_time(treadlight_request_rate[15m]))
          > max by (job) (treadlight_cycle_deadline_timestamp_seconds > 0) - time()
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: At this rate the queue will outlast the cycle's deadline.
      - alert: StoreUnreachable
        expr: treadlight_store_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot read the store."
      - alert: NoWorkers
        expr: max by (job) (treadlight_workers) == 0 and max by (job) (treadlight_queue_depth) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: URLs are queued and no worker is running.
      - alert: LeftPaused
        expr: max by (job) (treadlight_paused) == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The crawl has been paused for an hour.
      - alert: HostsWaitForWorkers
        expr: max by (job) (treadlight_queue_age_seconds) > 1800 and max by (job) (treadlight_paused) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Hosts wait over 30 minutes for their turn. Add workers.
      - alert: ManyRequestsFail
        expr: >
          sum by (job) (rate(treadlight_requests_total{status=~"5xx|none"}[10m]))
          / sum by (job) (rate(treadlight_requests_total[10m])) > 0.25
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over a quarter of requests get a server error or no answer.
      - alert: SlowCommits
        expr: histogram_quantile(0.95, sum by (job, le) (rate(treadlight_commit_duration_seconds_bucket[10m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Commits take over five seconds, which slows fetching.
      - alert: LeasesLost
        expr: increase(treadlight_leases_lost_total[30m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} was silent for so long that others took its hosts over."
      - alert: MediaLag
        expr: max by (job) (treadlight_media_lag_seconds) > 3600
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Media wait over an hour for their renditions.
      - alert: IndexLag
        expr: max by (job) (treadlight_index_lag_seconds) > 900
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The search index is over 15 minutes behind.
