global:
  scrape_interval: 5s

scrape_configs:
  - job_name: strandline
    authorization:
      credentials_file: monitor-token # beside this file
    static_configs:
      - targets: ["coordinator:8080"]
