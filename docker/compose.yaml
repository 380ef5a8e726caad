# One node on SQLite. docs/operations.md is the guide.
#
#   docker compose -f docker/compose.yaml up --build --detach
name: descent-lease

services:
  node:
    image: descent-lease
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      # Unless it is given, a secret is made on the first start and kept in the volume.
      DESCENT_LEASE_SECRET:
      DESCENT_LEASE_PUBLIC_URL:
    ports:
      - ${LISTEN:-127.0.0.1:8750}:8750
    volumes:
      - data:/data
    restart: unless-stopped
    stop_grace_period: 30s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
