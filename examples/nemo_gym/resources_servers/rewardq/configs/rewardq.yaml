rewardq:
  resources_servers:
    rewardq:
      entrypoint: app.py
      domain: other
      # Adapter options go in the query string, and a token goes before the host, as in http://rewardq:TOKEN@host.
      url: ${oc.env:REWARDQ_VERIFY_URL,"http://127.0.0.1:8000/verify"}
      # In seconds. Keep it above the option `timeout`.
      timeout: 660
