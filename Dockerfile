FROM node:22-bookworm-slim AS build
# For better-sqlite3, where no prebuilt binary can be had.
RUN apt-get update && apt-get install -y --no-install-recommends g++ make python3
WORKDIR /app
COPY package.json package-lock.json ./
COPY scripts scripts
RUN npm ci
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
# For --render: docker build --build-arg BROWSER=chromium-headless-shell .
ARG BROWSER=
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates ffmpeg tini $BROWSER \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN ln -s /app/dist/cli/main.js /usr/local/bin/treadlight \
    && install -d -o node -g node /data
ENV NODE_ENV=production
USER node
# The default store is ./crawl-data, so mount a volume here to keep it.
WORKDIR /data
# As process 1, Node would ignore the signals that it has no handler for.
ENTRYPOINT ["tini", "--", "treadlight"]
CMD ["--help"]
