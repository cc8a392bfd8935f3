# An entry for ReviewBench. It is uploaded, so build it from `git archive`, as docs/eval.md shows.
FROM node:22-bookworm
WORKDIR /opt/consilium
COPY . .
RUN npm run build && node_modules/.bin/bun -e 'await (await import("./scripts/tools.ts")).installTools(["opencode-v2"])'
ENV PATH=/opt/consilium/dist:/opt/consilium/.tools/opencode-v2/node_modules/.bin:$PATH
ENV OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_AUTOUPDATE=1
ENTRYPOINT ["/opt/consilium/node_modules/.bin/bun", "/opt/consilium/scripts/reviewbench/adapter.ts", "/work/repo"]
