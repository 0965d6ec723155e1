# Elasticsearch, Redis and tagsync on one machine, published on loopback only. See docs/development.md.
name: tagsync

services:
  elasticsearch:
    image: elasticsearch:8.17.4
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms${TAGSYNC_ENGINE_HEAP:-1g} -Xmx${TAGSYNC_ENGINE_HEAP:-1g}
    ports: ["127.0.0.1:${TAGSYNC_ES_PORT-9200}:9200"]
    volumes: [elasticsearch:/usr/share/elasticsearch/data]
    healthcheck:
      test: [CMD, curl, -fs, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow"]
      interval: 5s
      retries: 60

  redis:
    image: redis:7.2
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:${TAGSYNC_REDIS_PORT-6379}:6379"]
    volumes: [redis:/data]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  tagsync:
    build: {context: .., dockerfile: docker/Dockerfile}
    # Inside the container it must listen on every address, and so asks for TAGSYNC_READ_TOKEN.
    command: [serve, --watch, --listen, "0.0.0.0:8750"]
    # The owner of the project folder, where the rejects file goes.
    user: ${TAGSYNC_USER:-1000:1000}
    environment:
      TAGSYNC_REDIS_URL: redis://redis:6379
      TAGSYNC_ES_URL: http://elasticsearch:9200
      TAGSYNC_READ_TOKEN:
      TAGSYNC_WRITE_TOKEN:
    ports: ["127.0.0.1:${TAGSYNC_PORT-8750}:8750"]
    volumes: ["${TAGSYNC_PROJECT:-../examples/shop}:/data"]
    depends_on:
      elasticsearch: {condition: service_healthy}
      redis: {condition: service_healthy}

volumes:
  elasticsearch:
  redis:
