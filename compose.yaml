# A small cluster on one machine. Put these in a file named .env beside this one:
#
#   SEED_URL=https://your.site/
#   CONTACT=you@your.site
#   TREADLIGHT_TOKEN=a-long-random-string
#
# Then run `docker compose up --build`, and open http://127.0.0.1:8080/.
# To crawl into Citus instead of one PostgreSQL server, also put COMPOSE_PROFILES=citus and DATABASE_HOST=citus there.
# Only the dashboard is published. The fixed passwords below guard nothing beyond this file's private network.
name: treadlight

x-treadlight: &treadlight
  build: .
  environment: &environment
    PGPASSWORD: treadlight
    AWS_ENDPOINT_URL: http://seaweedfs:8333
    AWS_ACCESS_KEY_ID: treadlight
    AWS_SECRET_ACCESS_KEY: treadlight-secret

x-citus: &citus
  profiles: [citus]
  image: citusdata/citus:13.2.0
  restart: unless-stopped
  shm_size: 256mb
  command:
    - postgres
    - --wal_level=logical
    - --jit=off
    - --random_page_cost=1.1
    - --citus.recover_2pc_interval=5s
    - --citus.enable_statistics_collection=off
    - --citus.node_conninfo=sslmode=prefer
  environment:
    POSTGRES_USER: treadlight
    POSTGRES_PASSWORD: treadlight
    # The image lets the nodes log in to each other with this.
    PGPASSWORD: treadlight

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: treadlight
      POSTGRES_PASSWORD: treadlight
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, treadlight]
      interval: 2s
      retries: 30

  citus:
    <<: *citus
    volumes: ["citus:/var/lib/postgresql/data"]

  citus-data-1:
    <<: *citus
    volumes: ["citus-data-1:/var/lib/postgresql/data"]

  citus-data-2:
    <<: *citus
    volumes: ["citus-data-2:/var/lib/postgresql/data"]

  # It tells the coordinator of the data nodes, and changes nothing when it runs again.
  citus-setup:
    <<: *citus
    restart: "no"
    command:
      - psql
      - postgres://treadlight@citus/treadlight
      - --set=ON_ERROR_STOP=1
      - --command=SELECT citus_set_coordinator_host('citus', 5432)
      - --command=SELECT citus_add_node('citus-data-1', 5432)
      - --command=SELECT citus_add_node('citus-data-2', 5432)
    depends_on:
      citus: { condition: service_healthy }
      citus-data-1: { condition: service_healthy }
      citus-data-2: { condition: service_healthy }

  # It holds only what can be rebuilt, so it saves nothing and may evict.
  valkey:
    image: valkey/valkey:8
    restart: unless-stopped
    command: [valkey-server, --save, "", --maxmemory, 512mb, --maxmemory-policy, allkeys-lru]

  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -dir=/data
      - -ip=seaweedfs
      - -ip.bind=0.0.0.0
      - -s3
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -volume.preStopSeconds=0
    environment:
      AWS_ACCESS_KEY_ID: treadlight
      AWS_SECRET_ACCESS_KEY: treadlight-secret
    volumes: ["seaweedfs:/data"]
    # The check also makes the bucket, the first time.
    healthcheck:
      test:
        - CMD-SHELL
        - >-
          wget -q -O /dev/null http://127.0.0.1:8333/status &&
          echo s3.bucket.list | weed shell -master=seaweedfs:9333 | grep -q 'treadlight.*size' ||
          { echo s3.bucket.create -name treadlight | weed shell -master=seaweedfs:9333; exit 1; }
      interval: 1m
      start_period: 2m
      start_interval: 2s

  seed:
    <<: *treadlight
    command:
      - seed
      - ${SEED_URL:?Set SEED_URL to the site to crawl}
      - --contact=${CONTACT:?Set CONTACT to your e-mail address}
      - --store=postgres://treadlight@${DATABASE_HOST:-postgres}/treadlight
      - --blobs=s3://treadlight/bodies
    depends_on:
      postgres: { condition: service_healthy }
      citus-setup: { condition: service_completed_successfully, required: false }
      seaweedfs: { condition: service_healthy }

  worker:
    <<: *treadlight
    restart: unless-stopped
    command:
      - work
      - --store=postgres://treadlight@${DATABASE_HOST:-postgres}/treadlight
      - --redis=redis://valkey
    deploy: { replicas: 2 }
    depends_on:
      seed: { condition: service_completed_successfully }
      valkey: { condition: service_started }

  dashboard:
    <<: *treadlight
    restart: unless-stopped
    command:
      - serve
      - --store=postgres://treadlight@${DATABASE_HOST:-postgres}/treadlight
      - --bind=0.0.0.0
      - --port=8080
    environment:
      <<: *environment
      TREADLIGHT_TOKEN: ${TREADLIGHT_TOKEN:?Set TREADLIGHT_TOKEN to a long random string}
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      seed: { condition: service_completed_successfully }

volumes:
  postgres:
  citus:
  citus-data-1:
  citus-data-2:
  seaweedfs:
