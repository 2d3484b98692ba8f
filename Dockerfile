# A long-lived worker. Add your project's toolchain to the last stage: the checks run in this image.
FROM node:22.21.1-bookworm-slim AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm pack --ignore-scripts

FROM node:22.21.1-bookworm-slim
ARG AGENTS="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3"
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/durable-ralph-*.tgz /tmp/
RUN npm install --global /tmp/durable-ralph-*.tgz $AGENTS \
  && rm /tmp/durable-ralph-*.tgz \
  && git config --system --add safe.directory '*' \
  && install -d -o node -g node /data /workspaces
USER node
ENV RALPH_HOME=/data
ENTRYPOINT ["ralph", "worker"]
CMD ["--workdir", "/workspaces"]
