apiVersion: v1
kind: ConfigMap
metadata:
  name: karmada-install-dashboard
  labels:
    # Grafana's sidecar loads the ConfigMaps that have this label.
    grafana_dashboard: "1"
data:
  karmada-install.json: |
    {
      "uid": "karmada-install",
      "title": "karmada-install",
      "schemaVersion": 39,
      "time": {"from": "now-24h", "to": "now"},
      "refresh": "1m",
      "templating": {"list": [{"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"}]},
      "panels": [
        {
          "id": 1, "type": "stat", "title": "Leading operators",
          "gridPos": {"x": 0, "y": 0, "w": 6, "h": 4}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"thresholds": {"steps": [{"color": "red", "value": null}, {"color": "green", "value": 1}]}}},
          "targets": [{"refId": "A", "expr": "sum(karmada_install_leader) or vector(0)", "instant": true}]
        },
        {
          "id": 2, "type": "stat", "title": "Installs that are not Ready",
          "gridPos": {"x": 6, "y": 0, "w": 6, "h": 4}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"thresholds": {"steps": [{"color": "green", "value": null}, {"color": "red", "value": 1}]}}},
          "targets": [{"refId": "A", "expr": "count(karmada_install_ready == 0) or vector(0)", "instant": true}]
        },
        {
          "id": 3, "type": "stat", "title": "Stalled installs",
          "gridPos": {"x": 12, "y": 0, "w": 6, "h": 4}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"thresholds": {"steps": [{"color": "green", "value": null}, {"color": "red", "value": 1}]}}},
          "targets": [{"refId": "A", "expr": "count(karmada_install_stalled == 1) or vector(0)", "instant": true}]
        },
        {
          "id": 4, "type": "stat", "title": "Members that are not Ready",
          "gridPos": {"x": 18, "y": 0, "w": 6, "h": 4}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"thresholds": {"steps": [{"color": "green", "value": null}, {"color": "red", "value": 1}]}}},
          "targets": [{"refId": "A", "expr": "count(karmada_install_resource_ready{kind=\"KarmadaMember\"} == 0) or vector(0)", "instant": true}]
        },
        {
          "id": 5, "type": "timeseries", "title": "Ready",
          "gridPos": {"x": 0, "y": 4, "w": 12, "h": 8}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "bool"}},
          "targets": [{"refId": "A", "expr": "max by (install_namespace, install) (karmada_install_ready)", "legendFormat": "{{install_namespace}}/{{install}}"}]
        },
        {
          "id": 6, "type": "timeseries", "title": "Age of the last verified backup",
          "gridPos": {"x": 12, "y": 4, "w": 12, "h": 8}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "s"}},
          "targets": [{"refId": "A", "expr": "time() - max by (install_namespace, install) (karmada_install_backup_timestamp_seconds)", "legendFormat": "{{install_namespace}}/{{install}}"}]
        },
        {
          "id": 7, "type": "timeseries", "title": "Missing etcd members",
          "gridPos": {"x": 0, "y": 12, "w": 12, "h": 8}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short"}},
          "targets": [{"refId": "A", "expr": "max by (install_namespace, install) (karmada_install_etcd_members - karmada_install_etcd_ready_members)", "legendFormat": "{{install_namespace}}/{{install}}"}]
        },
        {
          "id": 8, "type": "timeseries", "title": "Used part of etcd's quota",
          "gridPos": {"x": 12, "y": 12, "w": 12, "h": 8}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percentunit"}},
          "targets": [{"refId": "A", "expr": "max by (install_namespace, install) (karmada_install_etcd_size_bytes / karmada_install_etcd_quota_bytes)", "legendFormat": "{{install_namespace}}/{{install}}"}]
        },
        {
          "id": 9, "type": "timeseries", "title": "Time until a leaf certificate expires",
          "gridPos": {"x": 0, "y": 20, "w": 12, "h": 8}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "s"}},
          "targets": [{"refId": "A", "expr": "max by (install_namespace, install) (karmada_install_leaf_expiry_timestamp_seconds) - time()", "legendFormat": "{{install_namespace}}/{{install}}"}]
        },
        {
          "id": 10, "type": "timeseries", "title": "Time until a CA expires",
          "gridPos": {"x": 12, "y": 20, "w": 12, "h": 8}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "s"}},
          "targets": [{"refId": "A", "expr": "max by (install_namespace, install) (karmada_install_ca_expiry_timestamp_seconds) - time()", "legendFormat": "{{install_namespace}}/{{install}}"}]
        },
        {
          "id": 11, "type": "timeseries", "title": "Reconciles per second",
          "gridPos": {"x": 0, "y": 28, "w": 12, "h": 8}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "ops"}},
          "targets": [{"refId": "A", "expr": "sum by (result) (rate(karmada_install_reconciles_total[5m]))", "legendFormat": "{{result}}"}]
        },
        {
          "id": 12, "type": "timeseries", "title": "Repairs in the last hour",
          "gridPos": {"x": 12, "y": 28, "w": 12, "h": 8}, "datasource": {"uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short"}},
          "targets": [{"refId": "A", "expr": "sum(increase(karmada_install_repairs_total[1h]))", "legendFormat": "Repairs"}]
        }
      ]
    }
