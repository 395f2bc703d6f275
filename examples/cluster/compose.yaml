# Three servers on one PostgreSQL, behind a load balancer at http://127.0.0.1:8081.
#
#   export SPROCKET_KEY=$(openssl rand -base64 64 | tr -d '\n') DB_PASSWORD=$(openssl rand -hex 16)
#   docker compose up --build
x-server: &server
  build: ../..
  environment:
    SPROCKET_KEY: ${SPROCKET_KEY:?set SPROCKET_KEY to a key in base64}
    SPROCKET_STORE: postgres://sprocket@db/sprocket
    SPROCKET_LOG_FORMAT: json
    PGPASSWORD: ${DB_PASSWORD:?set DB_PASSWORD}
  depends_on:
    db: { condition: service_healthy }
  restart: unless-stopped
  stop_grace_period: 25s

services:
  one: *server
  two: *server
  three: *server

  db:
    image: postgres:17
    environment:
      POSTGRES_USER: sprocket
      POSTGRES_PASSWORD: ${DB_PASSWORD:?set DB_PASSWORD}
    volumes: ["data:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sprocket]
      interval: 2s
      retries: 30
    restart: unless-stopped

  balancer:
    image: haproxy:3.0
    ports: ["127.0.0.1:8081:8081"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    depends_on: [one, two, three]
    restart: unless-stopped

volumes:
  data:
