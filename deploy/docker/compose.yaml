# forgetwatch with Prometheus, Alertmanager and Grafana. docs/deploy.md has the steps.
name: forgetwatch

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  forgetwatch:
    <<: *service
    build: ../..
    # Reaps what stdio servers leave behind.
    init: true
    read_only: true
    tmpfs: [/tmp]
    # A core dump would hold memory text.
    ulimits: { core: 0 }
    stop_grace_period: 30s
    environment:
      CAIRN_MCP_TOKEN: ${CAIRN_MCP_TOKEN:-}
    ports: ["127.0.0.1:9860:9860"]
    volumes:
      # The folder and not the file, as an editor replaces the file and a reload would miss it.
      - ./config:/etc/forgetwatch
      - state:/var/lib/forgetwatch

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ../prometheus:/etc/alertmanager:ro
      - alertmanager:/alertmanager

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set GRAFANA_PASSWORD in .env}
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_USERS_ALLOW_SIGN_UP: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_ANALYTICS_FEEDBACK_LINKS_ENABLED: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/datasource.yml:/etc/grafana/provisioning/datasources/forgetwatch.yml:ro
      - ../grafana/provider.yml:/etc/grafana/provisioning/dashboards/forgetwatch.yml:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/forgetwatch.json:ro
      - grafana:/var/lib/grafana

volumes:
  state:
  prometheus:
  alertmanager:
  grafana:
