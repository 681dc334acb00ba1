# Scrapes rewardq's figures from Flower. They cover the whole cluster, so one Flower is enough.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: rewardq
    static_configs:
      - targets: ["localhost:5555"]
    # The file holds the value of FLOWER_PASSWORD. A Flower on loopback needs no login: there, delete these lines.
    basic_auth:
      username: rewardq
      password_file: flower_password
