# Temporal on PostgreSQL, its UI, and one worker. See docs/cluster.md.
name: durable-ralph

x-password: &password ${POSTGRES_PASSWORD:-temporal}
x-admin-tools: &admin-tools
  image: temporalio/admin-tools:1.31.0
  entrypoint: [/bin/sh, -euc]
  restart: on-failure:5

services:
  postgres:
    image: postgres:16.11
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]
      interval: 3s
      retries: 40

  # Creates or upgrades both schemas, and exits.
  schema:
    <<: *admin-tools
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: *password
    command:
      - |
        sql="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal"
        for pair in temporal:temporal temporal_visibility:visibility; do
          $$sql --db "$${pair%:*}" create
          $$sql --db "$${pair%:*}" setup-schema -v 0.0
          $$sql --db "$${pair%:*}" update-schema -d "/etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned"
        done

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/ralph.yaml
    configs:
      - { source: tuning, target: /etc/temporal/ralph.yaml }
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 3s
      retries: 60

  # Creates the namespace with the runs' search attributes, and exits.
  namespace:
    <<: *admin-tools
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - |
        temporal operator namespace describe -n default >/dev/null 2>&1 || temporal operator namespace create -n default --retention 2160h
        until temporal operator search-attribute create -n default \
          --name RalphState --type Keyword --name RalphTask --type Keyword --name RalphCostUsd --type Double; do sleep 2; done

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "8080"]
      interval: 10s

  worker:
    build: .
    init: true
    restart: unless-stopped
    # Time for a call in hand to finish. Ending the container ends its agents.
    stop_grace_period: 1h
    depends_on:
      namespace: { condition: service_completed_successfully }
    command: [--workdir, /workspaces, --max-agents, "${RALPH_MAX_AGENTS:-4}"]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      ANTHROPIC_API_KEY:
      CODEX_API_KEY:
    volumes:
      - worker:/data
      - ${RALPH_WORKSPACES:-./workspaces}:/workspaces
    healthcheck:
      test: [CMD-SHELL, "ls /data/workers/*.json"]
      interval: 10s

configs:
  tuning:
    content: |
      history.transferProcessorMaxPollRPS: [{ value: 1000 }]

volumes:
  postgres:
  worker:
