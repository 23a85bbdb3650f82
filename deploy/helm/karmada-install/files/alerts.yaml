apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: karmada-install
spec:
  groups:
    - name: karmada-install
      rules:
        - alert: KarmadaOperatorDown
          expr: absent(karmada_install_leader == 1)
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "No operator is acting, so nothing is repaired or renewed, and the other alerts are silent."
        - alert: KarmadaNotReady
          expr: karmada_install_ready == 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.install_namespace }}/{{ $labels.install }} is not Ready; its status says why."
        - alert: KarmadaStalled
          expr: karmada_install_stalled == 1
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.install_namespace }}/{{ $labels.install }} needs a person; its status says why."
        - alert: KarmadaMemberNotReady
          expr: karmada_install_resource_ready{kind="KarmadaMember"} == 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "Member {{ $labels.install_namespace }}/{{ $labels.name }} is not Ready."
        - alert: KarmadaCertificateExpiring
          expr: karmada_install_leaf_expiry_timestamp_seconds - time() < 7 * 86400
          for: 1h
          labels: {severity: critical}
          annotations:
            summary: "A certificate of {{ $labels.install_namespace }}/{{ $labels.install }} ends within a week, and has not been renewed."
        - alert: KarmadaCAExpiring
          expr: karmada_install_ca_expiry_timestamp_seconds - time() < 30 * 86400
          for: 1h
          labels: {severity: critical}
          annotations:
            summary: "A CA of {{ $labels.install_namespace }}/{{ $labels.install }} ends within 30 days. If it is your own, renew it."
        - alert: KarmadaBackupFailing
          expr: karmada_install_backup_failing == 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "A scheduled backup of {{ $labels.install_namespace }}/{{ $labels.install }} has failed or is overdue; its condition BackedUp says why."
        - alert: KarmadaBackupTooOld
          expr: time() - karmada_install_backup_timestamp_seconds > 26 * 3600
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.install_namespace }}/{{ $labels.install }} has no verified backup from the last 26 hours."
        - alert: KarmadaEtcdMemberDown
          expr: karmada_install_etcd_ready_members < karmada_install_etcd_members
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "A member of the etcd of {{ $labels.install_namespace }}/{{ $labels.install }} is down."
        - alert: KarmadaEtcdQuorumLost
          expr: 2 * karmada_install_etcd_ready_members <= karmada_install_etcd_members
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: "The etcd of {{ $labels.install_namespace }}/{{ $labels.install }} has no quorum."
        - alert: KarmadaEtcdNearlyFull
          expr: karmada_install_etcd_size_bytes > 0.8 * karmada_install_etcd_quota_bytes
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "The etcd of {{ $labels.install_namespace }}/{{ $labels.install }} has used 80 % of its quota."
