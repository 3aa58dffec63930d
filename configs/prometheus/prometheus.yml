# The least that Prometheus needs for a manager on its own host.
rule_files: [alerts.yml]
scrape_configs:
  - job_name: cairn
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9473"]
