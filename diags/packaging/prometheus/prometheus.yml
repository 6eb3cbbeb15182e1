# A Prometheus for one fabric. Add a target, with its own label, for each further one.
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
