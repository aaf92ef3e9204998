# Prometheus's alert rules for lowsky. docs/runbook.md says what to do about each.
# They expect a `job` that starts with "lowsky", and a `stage` label on each target.
groups:
  - name: lowsky-feeds
    rules:
      - alert: LowskyFeedDown
        expr: max by (namespace, feed, profile) (lowsky_feed_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No frames are coming from {{ $labels.feed }}."
          runbook: docs/runbook.md#lowskyfeeddown
      - alert: LowskyFeedStalled
        expr: |
          (
            sum by (namespace, feed) (rate(lowsky_frames_processed_total[2m]))
            and on (namespace, feed) lowsky_feed_up == 1
          ) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Frames come from {{ $labels.feed }}, but none is searched."
          runbook: docs/runbook.md#lowskyfeedstalled
      - alert: LowskyCameraCovered
        expr: max by (namespace, feed) (lowsky_camera_fault{fault="covered"}) == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The camera of {{ $labels.feed }} is covered."
          runbook: docs/runbook.md#lowskycameracovered
      - alert: LowskyCameraBlinded
        expr: max by (namespace, feed) (lowsky_camera_fault{fault="blinded"}) == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The camera of {{ $labels.feed }} is blinded."
          runbook: docs/runbook.md#lowskycamerablinded
      - alert: LowskyCameraKnocked
        expr: max by (namespace, feed) (lowsky_camera_fault{fault="knocked"}) == 1
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "The camera of {{ $labels.feed }} points somewhere new."
          runbook: docs/runbook.md#lowskycameraknocked
      - alert: LowskyShedding
        expr: |
          sum by (namespace, feed) (rate(lowsky_frames_shed_total[2m]))
          / sum by (namespace, feed) (rate(lowsky_frames_shed_total[2m]) + rate(lowsky_frames_processed_total[2m]))
          > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feed }} sheds {{ $value | humanizePercentage }} of its frames."
          runbook: docs/runbook.md#lowskyshedding

  - name: lowsky-services
    rules:
      - alert: LowskyServiceDown
        expr: up{job=~"lowsky.*", stage!=""} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.stage }} at {{ $labels.instance }} doesn't answer."
          runbook: docs/runbook.md#lowskyservicedown
      # In Kubernetes, a pod that is gone or pending is no target, so it isn't down either.
      - alert: LowskyServiceMissing
        expr: |
          absent(up{job=~"lowsky.*", stage="decoder"})
          or absent(up{job=~"lowsky.*", stage="gate"})
          or absent(up{job=~"lowsky.*", stage="preprocess"})
          or absent(up{job=~"lowsky.*", stage="detector"})
          or absent(up{job=~"lowsky.*", stage="fusion"})
          or absent(up{job=~"lowsky.*", stage="archive"})
          or absent(up{job=~"lowsky.*", stage="gateway"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "There is no {{ $labels.stage }} to scrape."
          runbook: docs/runbook.md#lowskyservicemissing
      - alert: LowskyRedisDown
        expr: max by (namespace) (lowsky_redis_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The durable Redis doesn't answer, so no alert is raised.
          runbook: docs/runbook.md#lowskyredisdown
      - alert: LowskyNoReplica
        expr: max by (namespace, model) (lowsky_detector_replicas) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The model {{ $labels.model }} has no replica."
          runbook: docs/runbook.md#lowskynoreplica
      - alert: LowskyLag
        expr: max by (namespace, stream) (avg_over_time(lowsky_stream_lag_seconds{stream=~"frames|regions|parcels"}[2m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Live {{ $labels.stream }} wait {{ $value | humanizeDuration }} to be read."
          runbook: docs/runbook.md#lowskylag
      # By age, not by count: an open event is in the archive's backlog for as long as it lasts.
      - alert: LowskyArchiveBacklog
        expr: max by (namespace) (lowsky_stream_lag_seconds{stream="log"}) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Evidence is {{ $value | humanizeDuration }} behind its events."
          runbook: docs/runbook.md#lowskyarchivebacklog
      - alert: LowskyFootageEvicted
        expr: max by (namespace) (increase(lowsky_media_evicted_keys_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The media Redis is full, and drops footage that evidence may need.
          runbook: docs/runbook.md#lowskyfootageevicted
      - alert: LowskyStoreDown
        expr: min by (namespace) (lowsky_archive_store_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The object store takes no evidence.
          runbook: docs/runbook.md#lowskystoredown
      - alert: LowskyOutletFailing
        expr: max by (namespace, outlet) (lowsky_outlet_backlog_alerts) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Alerts are waiting for the outlet {{ $labels.outlet }}."
          runbook: docs/runbook.md#lowskyoutletfailing
