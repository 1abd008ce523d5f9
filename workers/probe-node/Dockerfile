ARG SPOTDRILL_NODE_IMAGE=node:22-slim
FROM ${SPOTDRILL_NODE_IMAGE}
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --no-audit --no-fund
COPY *.js ./
USER 65534
# The list form, so that Node is PID 1 and gets the signal.
CMD ["node", "corrected.js"]
