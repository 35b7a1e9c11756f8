# Every web replica reports the same figures, so each rule takes their max.
groups:
  - name: karmada-queues
    rules:
      - alert: KarmadaQueuesNoMetrics
        expr: absent(karmada_queues_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The web process or its database is down, or the scrape has no token. Run karmada-queues doctor.
      - alert: KarmadaQueuesNoWorker
        expr: max(karmada_queues_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker leads, so nothing is released. Read the workers' logs.
      - alert: KarmadaQueuesSyncStale
        expr: max(karmada_queues_sync_age_seconds) > 60 and max(karmada_queues_leader) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The worker cannot follow Karmada, so nothing is released. Run karmada-queues doctor.
      - alert: KarmadaQueuesBeatSilent
        expr: max(karmada_queues_beat_age_seconds) > 60 and max(karmada_queues_leader) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Sleep schedules, forecasts and resyncs have stopped. Check beat and the broker.
      - alert: KarmadaQueuesGateNotRegistered
        expr: max(karmada_queues_gate_registered) == 0 and max(karmada_queues_observe_only) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No workload is held. Run karmada-queues install.
      - alert: KarmadaQueuesGateDown
        expr: absent(karmada_queues_gate_review_seconds_count) and on () max(karmada_queues_gate_registered) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No gate answers, so new work and scale-ups cannot start.
      - alert: KarmadaQueuesGateSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(karmada_queues_gate_review_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The gate is slow, and the API server gives up after 5 s. Give it more CPU or replicas.
      - alert: KarmadaQueuesScaleUpHeld
        expr: max by (queue) (karmada_queues_held_scale_ups) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Workloads in {{ $labels.queue }} run below the size that they ask for. Make room, or release them.
      - alert: KarmadaQueuesEditHeld
        expr: max by (queue) (karmada_queues_flagged{flag="EditHeld"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Edits to workloads in {{ $labels.queue }} have not reached the members. Make room, or undo them.
      - alert: KarmadaQueuesWorkStuck
        expr: >-
          max by (queue, reason)
          (karmada_queues_waiting{reason=~"NeverFits|ReleaseRefused|Unreadable|Unschedulable|UnknownQueue|ParentQueue"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Work in {{ $labels.queue }} waits as {{ $labels.reason }}, which time will not mend.
      - alert: KarmadaQueuesWorkCannotRun
        # Work that is retried leaves Backoff for each attempt, so the last ten minutes count.
        expr: max by (queue, reason) (max_over_time(karmada_queues_waiting{reason=~"NoCluster|Backoff"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Work in {{ $labels.queue }} keeps waiting as {{ $labels.reason }}. Its page says what is in the way.
      - alert: KarmadaQueuesFailedToStart
        expr: max by (queue) (karmada_queues_failed_to_start) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Work in {{ $labels.queue }} is held, as its pods never became ready. Mend it and resume it.
      - alert: KarmadaQueuesTimeLimitReached
        expr: max by (queue) (karmada_queues_waiting{reason="TimeLimit"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Jobs in {{ $labels.queue }} were stopped at their time limit. Resume them, or delete them.
      - alert: KarmadaQueuesRoomNotFreed
        expr: max by (queue, flag) (karmada_queues_flagged{flag=~"NotStarted|CannotStop|StopUnconfirmed"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Work in {{ $labels.queue }} is flagged {{ $labels.flag }}, and keeps its room. Look at its pods.
      - alert: KarmadaQueuesOverCapacity
        expr: >-
          max by (queue, resource) (karmada_queues_used or karmada_queues_parent_used)
          > max by (queue, resource) (karmada_queues_capacity or karmada_queues_parent_capacity)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The queue {{ $labels.queue }} is past its {{ $labels.resource }} capacity. Its flagged workloads say why.
      - alert: KarmadaQueuesOverCapacityInPool
        expr: >-
          max by (queue, pool, resource) (karmada_queues_used_by_pool or karmada_queues_parent_used_by_pool)
          > max by (queue, pool, resource) (karmada_queues_capacity_by_pool or karmada_queues_parent_capacity_by_pool)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The queue {{ $labels.queue }} is past its {{ $labels.resource }} capacity in {{ $labels.pool }}.
      - alert: KarmadaQueuesPoolHasNoCluster
        expr: max by (pool) (karmada_queues_pool_clusters) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: No cluster belongs to the pool {{ $labels.pool }}. Check its selector and the clusters' labels.
      - alert: KarmadaQueuesEntitledWorkWaits
        expr: max by (queue) (karmada_queues_entitled_wait_seconds) > 600
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Work in {{ $labels.queue }} is within its guarantee, yet waits. Look for borrowers that do not stop.
      - alert: KarmadaQueuesFrequentPreemptions
        # One large job can stop many at once, so the rate must last for longer than its window.
        expr: max by (queue) (increase(karmada_queues_preemptions_total[30m])) > 10
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Work in {{ $labels.queue }} keeps being preempted. Raise its guarantee or its min_runtime_seconds.
      - alert: KarmadaQueuesGuaranteesOversold
        expr: >-
          max by (pool, resource) (karmada_queues_federation_guaranteed or karmada_queues_federation_guaranteed_by_pool)
          > max by (pool, resource) (karmada_queues_federation_capacity or karmada_queues_federation_capacity_by_pool)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The clusters have less {{ $labels.resource }}{{ with $labels.pool }} in {{ . }}{{ end }} than is guaranteed, so each guarantee is scaled down.
      - alert: KarmadaQueuesNotificationsFail
        expr: max by (queue, destination) (karmada_queues_destination_failing) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Notifications of {{ $labels.queue }} do not reach {{ $labels.destination }}. The Notifications page says why.
      - alert: KarmadaQueuesFederationHeld
        expr: max(karmada_queues_federation_held) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The whole federation is held, by an operator or because the database is new.
