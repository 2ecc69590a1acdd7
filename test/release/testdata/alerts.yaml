# Cases for "promtool test rules". The instances a and b are the two replicas, and a sample stands for a minute.
rule_files: [../../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a change of leader, and then both replicas stand by
    interval: 1m
    input_series:
      - {series: 'muster_leader{instance="a"}', values: 1x9 0x30}
      - {series: 'muster_leader{instance="b"}', values: 0x10 1x9 0x19}
    alert_rule_test:
      - {alertname: MusterHasNoLeader, eval_time: 10m}
      - {alertname: MusterHasNoLeader, eval_time: 20m}
      - alertname: MusterHasNoLeader
        eval_time: 27m
        exp_alerts: &no-leader
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No replica is running jobs, so none starts or finishes."}

  - name: no replica is scraped
    interval: 1m
    alert_rule_test:
      - {alertname: MusterHasNoLeader, eval_time: 6m, exp_alerts: *no-leader}

  - name: one watch stays late, and another is late once
    interval: 1m
    input_series:
      - {series: 'muster_view_lag_seconds{instance="a",resource="pods"}', values: 45x20}
      - {series: 'muster_view_lag_seconds{instance="a",resource="jobs.batch"}', values: 0 90 1x18}
    alert_rule_test:
      - {alertname: MusterViewLags, eval_time: 5m}
      - alertname: MusterViewLags
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, resource: pods}
            exp_annotations: {summary: The watch of pods is more than 30 seconds late.}

  - name: a watch fails and recovers
    interval: 1m
    input_series:
      - {series: 'muster_watch_failing{instance="a",resource="nodes"}', values: 1x9 0x5}
      - {series: 'muster_watch_failing{instance="a",resource="pods"}', values: 0x15}
    alert_rule_test:
      - {alertname: MusterCannotWatch, eval_time: 3m}
      - alertname: MusterCannotWatch
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, resource: nodes}
            exp_annotations: {summary: "The controller cannot watch nodes, so the jobs that need them wait."}
      - {alertname: MusterCannotWatch, eval_time: 11m}

  - name: most writes of pods are refused, and a few of Jobs meet a conflict
    interval: 1m
    input_series:
      - {series: 'muster_requests_total{instance="a",resource="pods",outcome="applied"}', values: 0+1x30}
      - {series: 'muster_requests_total{instance="a",resource="pods",outcome="refused"}', values: 0+9x30}
      - {series: 'muster_requests_total{instance="a",resource="jobs.batch",outcome="applied"}', values: 0+9x30}
      - {series: 'muster_requests_total{instance="a",resource="jobs.batch",outcome="conflict"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: MusterWritesFail, eval_time: 10m}
      - alertname: MusterWritesFail
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, resource: pods}
            exp_annotations: {summary: Most writes to pods fail.}

  - name: the take-backs of two leaders add up
    interval: 1m
    input_series:
      - {series: 'muster_gangs_taken_back_total{instance="a",queue="night",reason="NotBound"}', values: 0x34 1 2x40}
      - {series: 'muster_gangs_taken_back_total{instance="b",queue="night",reason="SeatLost"}', values: _x40 0 1 2x34}
      - {series: 'muster_gangs_taken_back_total{instance="b",queue="day",reason="NotBound"}', values: _x40 0 1x35}
    alert_rule_test:
      - {alertname: MusterTakesGangsBack, eval_time: 39m}
      - alertname: MusterTakesGangsBack
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, queue: night}
            exp_annotations: {summary: Gangs in night get room and then cannot start.}
      - {alertname: MusterTakesGangsBack, eval_time: 75m}

  - name: a waiting job turns six hours old
    interval: 1m
    input_series:
      - {series: 'muster_oldest_waiting_job_seconds{instance="a",queue="night"}', values: 21000+60x40}
      - {series: 'muster_oldest_waiting_job_seconds{instance="a",queue="day"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: MusterJobWaitsLong, eval_time: 20m}
      - alertname: MusterJobWaitsLong
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, queue: night}
            exp_annotations: {summary: A job that is over six hours old waits in night.}

  - name: GPUs stay idle through a change of leader, until the gang starts
    interval: 1m
    input_series:
      - {series: 'muster_cluster_capacity{instance="a",resource="nvidia.com/gpu"}', values: 32x14 stale}
      - {series: 'muster_cluster_free{instance="a",resource="nvidia.com/gpu"}', values: 8x14 stale}
      - {series: 'muster_queue_waiting{instance="a",queue="root",resource="nvidia.com/gpu"}', values: 16x14 stale}
      - {series: 'muster_cluster_capacity{instance="b",resource="nvidia.com/gpu"}', values: _x16 32x30}
      - {series: 'muster_cluster_free{instance="b",resource="nvidia.com/gpu"}', values: _x16 8x30}
      - {series: 'muster_queue_waiting{instance="b",queue="root",resource="nvidia.com/gpu"}', values: _x16 16x20 0x9}
    alert_rule_test:
      - {alertname: MusterGPUsIdleWhileJobsWait, eval_time: 29m}
      - alertname: MusterGPUsIdleWhileJobsWait
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, resource: nvidia.com/gpu}
            exp_annotations: {summary: 25% of nvidia.com/gpu is idle while jobs wait for it.}
      - {alertname: MusterGPUsIdleWhileJobsWait, eval_time: 40m}

  - name: the idle GPUs are few, or of another make than jobs wait for, and idle cores are no GPUs
    interval: 1m
    input_series:
      - {series: 'muster_cluster_capacity{instance="a",resource="nvidia.com/gpu"}', values: 32x40}
      - {series: 'muster_cluster_free{instance="a",resource="nvidia.com/gpu"}', values: 3x40}
      - {series: 'muster_queue_waiting{instance="a",queue="root",resource="nvidia.com/gpu"}', values: 16x40}
      - {series: 'muster_cluster_capacity{instance="a",resource="amd.com/gpu"}', values: 8x40}
      - {series: 'muster_cluster_free{instance="a",resource="amd.com/gpu"}', values: 8x40}
      - {series: 'muster_queue_waiting{instance="a",queue="root",resource="amd.com/gpu"}', values: 0x40}
      - {series: 'muster_cluster_capacity{instance="a",resource="cpu"}', values: 256x40}
      - {series: 'muster_cluster_free{instance="a",resource="cpu"}', values: 200x40}
      - {series: 'muster_queue_waiting{instance="a",queue="root",resource="cpu"}', values: 16x40}
    alert_rule_test:
      - {alertname: MusterGPUsIdleWhileJobsWait, eval_time: 40m}

  - name: one queue keeps a problem, and another is repaired
    interval: 1m
    input_series:
      - {series: 'muster_queue_problems{instance="a",queue="night"}', values: 2x20}
      - {series: 'muster_queue_problems{instance="a",queue="day"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: MusterQueueHasProblems, eval_time: 9m}
      - alertname: MusterQueueHasProblems
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, queue: night}
            exp_annotations: {summary: The queue night does not work as written.}

  - name: one queue loses whole gangs, and another only pods above their minimum
    interval: 1m
    input_series:
      - {series: 'muster_evictions_total{instance="a",queue="night",cause="Reclaim",extent="whole"}', values: 0+1x40}
      - {series: 'muster_evictions_total{instance="a",queue="day",cause="Reclaim",extent="part"}', values: 0+5x40}
    alert_rule_test:
      - {alertname: MusterEvictsOften, eval_time: 15m}
      - alertname: MusterEvictsOften
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, queue: night}
            exp_annotations: {summary: Gangs in night keep losing their work to evictions.}
