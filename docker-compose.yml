# The hub and one cluster's edge on one machine. See docs/install.md.
# It is a dry run until you set ROOST_APPLY=true.
name: roost

x-roost: &roost
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *roost
  restart: unless-stopped
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - from http.client import HTTPConnection as C; c = C("127.0.0.1:8080"); c.request("GET", "/readyz"); r = c.getresponse(); print(r.read().decode()); exit(r.status != 200)
    interval: 5s
    timeout: 5s
    retries: 6
    start_period: 60s

x-edge: &edge
  <<: *service
  # The kubeconfig's owner, since nobody else may read it.
  user: "${ROOST_UID:-1000}:0"
  volumes:
    - type: bind
      source: ${ROOST_KUBECONFIG:-~/.kube/config}
      target: /etc/roost/kubeconfig
      read_only: true
      bind: {create_host_path: false}
  depends_on:
    kafka: {condition: service_healthy}

x-edge-environment: &edge-environment
  ROOST_LISTEN: 0.0.0.0:8080
  ROOST_KAFKA: kafka:9092
  ROOST_KUBECONFIG: /etc/roost/kubeconfig
  ROOST_CLUSTER: ${ROOST_CLUSTER:-default}

x-database-environment: &database-environment
  ROOST_DATABASE: postgresql://roost@postgres:5432/roost
  ROOST_DATABASE_PASSWORD_FILE: /var/lib/roost/database-password

services:
  secrets:
    <<: *roost
    entrypoint: [sh, -euc]
    command:
      - |
        cd /var/lib/roost
        random() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
        [ -s database-password ] || random > database-password
        [ -s tokens.yaml ] || echo "tokens: [{name: admin, role: operator, token: '$$(random)'}]" > tokens.yaml
    volumes: ["secrets:/var/lib/roost"]
    network_mode: none

  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 15s
      timeout: 15s
      retries: 6
      start_period: 60s

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: roost
      POSTGRES_PASSWORD_FILE: /var/lib/roost/database-password
    volumes: ["postgres:/var/lib/postgresql", "secrets:/var/lib/roost:ro"]
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=roost]
      interval: 3s
      retries: 20

  migrate:
    <<: *roost
    command: [db, upgrade]
    environment: *database-environment
    volumes: ["secrets:/var/lib/roost:ro"]
    depends_on:
      postgres: {condition: service_healthy}

  watcher:
    <<: *edge
    command: [watcher]
    environment:
      <<: *edge-environment
      ROOST_SERVICE: watcher

  executor:
    <<: *edge
    command: [executor]
    environment:
      <<: *edge-environment
      ROOST_SERVICE: executor
      ROOST_APPLY: ${ROOST_APPLY:-false}
      ROOST_SURGE: ${ROOST_SURGE:-false}

  rebalancer:
    <<: *service
    command: [rebalancer]
    environment:
      <<: *database-environment
      ROOST_LISTEN: 0.0.0.0:8080
      ROOST_KAFKA: kafka:9092
      ROOST_APPLY: ${ROOST_APPLY:-false}
      ROOST_SURGE: ${ROOST_SURGE:-false}
      ROOST_ALLOW_DOWNTIME: ${ROOST_ALLOW_DOWNTIME:-false}
      ROOST_POLICY: ${ROOST_POLICY:-}
    volumes: ["secrets:/var/lib/roost:ro"]
    depends_on:
      kafka: {condition: service_healthy}
      migrate: {condition: service_completed_successfully}

  api:
    <<: *service
    command: [api]
    environment:
      <<: *database-environment
      ROOST_LISTEN: 0.0.0.0:8080
      ROOST_TOKENS: /var/lib/roost/tokens.yaml
    volumes: ["secrets:/var/lib/roost:ro"]
    ports: ["127.0.0.1:${ROOST_PORT:-8080}:8080"]
    depends_on:
      migrate: {condition: service_completed_successfully}

volumes:
  kafka:
  postgres:
  secrets:
