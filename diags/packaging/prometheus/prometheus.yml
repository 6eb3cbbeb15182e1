# A Prometheus configuration for one fabric. For each further fabric, add a target with its own label.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: infiniband
    scrape_interval: 60s
    # The page of a large fabric takes longer to send than the default 10 s allow.
    scrape_timeout: 45s
    static_configs:
      - targets: ["127.0.0.1:9842"]
        labels: { fabric: compute }
