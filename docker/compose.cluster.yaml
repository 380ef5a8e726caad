# nginx, two nodes and PostgreSQL, at http://localhost:8080/vtt/. docs/operations.md is the guide.
#
#   docker compose -f docker/compose.cluster.yaml up --build --detach
name: descent-lease-cluster

x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  DESCENT_LEASE_SECRET: ${DESCENT_LEASE_SECRET:?set it to 32 or more random characters}
  DESCENT_LEASE_STORE: postgresql://descent@postgres/descent
  DESCENT_LEASE_PUBLIC_URL: ${ORIGIN:-http://localhost:8080}/vtt
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it to a random password}

services:
  nginx:
    image: nginx:stable-alpine
    depends_on: [node-a, node-b]
    ports:
      - ${LISTEN:-127.0.0.1:8080}:8080
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    restart: unless-stopped

  node-a:
    <<: *node
    environment:
      <<: *settings
      DESCENT_LEASE_NODE: a
      DESCENT_LEASE_ADVERTISE_URL: ${ORIGIN:-http://localhost:8080}/vtt/n/a
      DESCENT_LEASE_INTERNAL_URL: http://node-a:8750
    networks:
      default:
        ipv4_address: ${NETWORK:-10.87.50}.11

  node-b:
    <<: *node
    environment:
      <<: *settings
      DESCENT_LEASE_NODE: b
      DESCENT_LEASE_ADVERTISE_URL: ${ORIGIN:-http://localhost:8080}/vtt/n/b
      DESCENT_LEASE_INTERNAL_URL: http://node-b:8750
    networks:
      default:
        ipv4_address: ${NETWORK:-10.87.50}.12

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: descent
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the database is first being set up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=descent]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  default:
    # nginx looks the nodes up once, so they keep their addresses when they are replaced.
    ipam:
      config:
        - subnet: ${NETWORK:-10.87.50}.0/24
          ip_range: ${NETWORK:-10.87.50}.128/25

volumes:
  postgres:
