# Two replicas behind a round-robin balancer, at http://localhost:8080/mcp:
#   REA_BRIDGE_TOKEN=$(openssl rand -hex 32) TARGETS=/path/to/binaries docker compose up --build
name: rea

services:
  bridge:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    deploy:
      replicas: 2
    environment:
      REA_BRIDGE_TOKEN: ${REA_BRIDGE_TOKEN:?set it to 32 characters or more}
      REA_BRIDGE_ALLOWED_HOSTS: ${REA_BRIDGE_ALLOWED_HOSTS:-localhost,127.0.0.1,[::1]}
      REA_BRIDGE_REDIS_URL: redis://valkey:6379
    volumes:
      - ${TARGETS:?set it to the folder of programs to analyse}:/targets:ro
      - home:/home/rea
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    depends_on: [valkey]

  # It holds only leases, which the replicas write again, so it saves nothing.
  valkey:
    image: valkey/valkey:8-alpine
    command: [valkey-server, --save, "", --protected-mode, "no"]
    user: "999:999"
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped

  balancer:
    image: nginxinc/nginx-unprivileged:1.28-alpine
    user: "101:101"
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    depends_on: [bridge]

volumes:
  home:
