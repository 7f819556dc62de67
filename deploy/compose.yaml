# docker compose -f deploy/compose.yaml up cpu      or gpu; the link is in the log
name: gheart

x-server: &server
  # The server then listens on the host's loopback, as it does without a container.
  network_mode: host
  volumes: ["data:/data"]
  restart: unless-stopped
  stop_grace_period: 20s
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  cpu:
    <<: *server
    image: gheart:cpu
    build: { context: .., dockerfile: deploy/Dockerfile, target: cpu }
  gpu:
    <<: *server
    profiles: [gpu]
    image: gheart:gpu
    build: { context: .., dockerfile: deploy/Dockerfile, target: gpu }
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu, compute, graphics, utility] }

volumes:
  data:
