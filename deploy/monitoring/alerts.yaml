# Prometheus rules. docs/monitoring.md says what to do about each.
groups:
  - name: muster
    rules:
      - alert: MusterHasNoLeader
        expr: absent(muster_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No replica is running jobs, so none starts or finishes."}
      - alert: MusterViewLags
        expr: max by (resource) (max_over_time(muster_view_lag_seconds[5m])) > 30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The watch of {{ $labels.resource }} is more than 30 seconds late."}
      - alert: MusterCannotWatch
        expr: max by (resource) (muster_watch_failing) == 1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The controller cannot watch {{ $labels.resource }}, so the jobs that need them wait."}
      - alert: MusterWritesFail
        expr: sum by (resource) (rate(muster_requests_total{outcome!="applied"}[10m])) / sum by (resource) (rate(muster_requests_total[10m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Most writes to {{ $labels.resource }} fail."}
      - alert: MusterTakesGangsBack
        expr: sum by (queue) (increase(muster_gangs_taken_back_total[30m])) > 3
        labels: {severity: warning}
        annotations: {summary: "Gangs in {{ $labels.queue }} get room and then cannot start."}
      - alert: MusterJobWaitsLong
        expr: max by (queue) (muster_oldest_waiting_job_seconds) > 6 * 3600
        for: 15m
        labels: {severity: info}
        annotations: {summary: "A job that is over six hours old waits in {{ $labels.queue }}."}
      - alert: MusterGPUsIdleWhileJobsWait
        # Only the leader reports these. Looking back two minutes keeps a change of leader from restarting the half hour.
        expr: |
          max by (resource) (
            last_over_time(muster_cluster_free{resource=~".*gpu.*|.*/mig-.*"}[2m]) / last_over_time(muster_cluster_capacity[2m])
          ) > 0.1
          and
          max by (resource) (last_over_time(muster_queue_waiting{queue="root"}[2m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of {{ $labels.resource }} is idle while jobs wait for it."}
      - alert: MusterQueueHasProblems
        expr: max by (queue) (muster_queue_problems) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The queue {{ $labels.queue }} does not work as written."}
      - alert: MusterEvictsOften
        expr: sum by (queue) (increase(muster_evictions_total{extent="whole"}[1h])) > 20
        labels: {severity: info}
        annotations: {summary: "Gangs in {{ $labels.queue }} keep losing their work to evictions."}
